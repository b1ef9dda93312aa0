#include <gmock/gmock.h>

#include "analysis/synthetic_job.h"

namespace gpuvane {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

std::vector<Finding> starvation_in(SyntheticRun& run) { return findings_of(run.finish(), FindingKind::starved); }

// "loader_cpu at 20", with the line of `where` if there is one.
std::string verdict_on(SyntheticJob& job) {
  const std::vector<Finding> found = starvation_in(job.run);
  if (found.size() != 1) return fmt::format("{} findings", found.size());
  const std::string cause = found[0].text_figures.at(0).text.value();
  EXPECT_EQ(found[0].severity, cause == "unknown" ? Severity::info : Severity::warning);
  return found[0].where ? fmt::format("{} at {}", cause, found[0].where->line) : cause;
}

const Stack taking_batch{in_torch("utils/data/dataloader.py", "_try_get_data"), in_script(50)};
const Stack in_dataset{in_script(20),
                       in_torch("utils/data/_utils/fetch.py", "fetch"),
                       in_torch("utils/data/_utils/worker.py", "_worker_loop"),
                       {"/usr/lib/python3.12/multiprocessing/process.py", 1, "_bootstrap"},
                       in_torch("utils/data/dataloader.py", "__iter__"),
                       in_script(50)};
const Stack between_batches(in_dataset.begin() + 2, in_dataset.end());

// One rank with some workers. In 3 of 10 samples its card works and it spins in line 60, as in `loss.item()`.
struct Training : SyntheticJob {
  explicit Training(int worker_count) : SyntheticJob(250ms), workers(worker_count) {
    add_rank(0).run.load(30);
    for (int i = 0; i < workers; ++i) add(101 + i, 100, ProcessRole::loader_worker);
  }

  Training& waits(Activity activity, const Stack& stack, Activity of_workers = Activity::poll,
                  const Stack& workers_stack = between_batches) {
    sample(60, [&](int i) {
      i % 10 < 3 ? does(100, Activity::running, {in_script(60)}) : does(100, activity, stack);
      for (int worker = 0; worker < workers; ++worker) does(101 + worker, of_workers, workers_stack);
      grow(job.metrics, Field::throttled_s, throttled_s);
    });
    return *this;
  }
  Training& waits_for_workers(Activity theirs) { return waits(Activity::poll, taking_batch, theirs, in_dataset); }

  int workers;
  double throttled_s = 0;  // in each sample
};

TEST(Starved, GivesThePeriodAndTheLossOfDips) {
  SyntheticRun run(500ms);
  run.sample(200, [&](int i) { run.load(i % 10 < 7 ? 90 : 30); });
  const Finding finding = starvation_in(run).at(0);
  EXPECT_THAT(finding.message, HasSubstr("GPU 0 was starved: dips every 5 s lost 20% of its time"));
  EXPECT_EQ(finding.severity, Severity::info);
}

TEST(Starved, IsNotCheapDipsIrregularOnesOrJobsInTurn) {
  SyntheticRun cheap;
  EXPECT_THAT(starvation_in(cheap.sample(400, [&](int i) { cheap.load(i % 40 == 39 ? 0 : 90); })), IsEmpty());
  SyntheticRun irregular;
  for (const int busy : {3, 20, 7, 2, 30, 9, 9, 1, 15, 4}) irregular.load(90).sample(busy).load(10).sample(2);
  EXPECT_THAT(starvation_in(irregular), IsEmpty());
  SyntheticRun jobs;
  for (int i = 0; i < 10; ++i) jobs.memory(9000).load(90).sample(8).memory(0).load(0).sample(4);
  EXPECT_THAT(starvation_in(jobs), IsEmpty());
}

TEST(Starved, CountsOnlyTheTimeFromTheFirstWorkToTheLast) {
  SyntheticRun run;
  run.memory(9000).load(0).sample(500).load(25).sample(201).load(0).sample(500);
  const Finding finding = starvation_in(run).at(0);
  EXPECT_EQ(figure(finding, "lost_s"), 150);
  EXPECT_EQ(figure(finding, "lost_percent"), 75);
}

TEST(Starved, IsNotOneLongPauseOrADesktop) {
  SyntheticRun checkpoint;
  EXPECT_THAT(starvation_in(checkpoint.memory(9000).load(95).sample(20).load(0).sample(90).load(95).sample(20)),
              IsEmpty());
  SyntheticRun desktop;
  EXPECT_THAT(starvation_in(desktop.memory(600).load(3).sample(500)), IsEmpty());
}

TEST(Starved, IsASmallModelToo) {
  SyntheticRun run;
  EXPECT_EQ(starvation_in(run.memory(470).load(27).sample(60)).size(), 1);
}

TEST(Starved, IsNotACardThatHiddenProcessesHeldBeforeTheJob) {
  SyntheticJob job(250ms);
  job.run.memory(9000).load(30);
  job.sample(1).add(100, 1, ProcessRole::other).does(100, Activity::running, {in_script(70)}).sample(60);
  EXPECT_EQ(verdict_on(job), "0 findings");
}

TEST(Starved, IsFoundInTheLastThirdOfARunAndWhileItLasts) {
  SyntheticJob job;
  job.add_rank(0).run.processes({process_of("me", 100, 9000, 95)});
  job.sample(1201);
  EXPECT_THAT(job.run.summarizer.present_findings(job.run.start), IsEmpty());
  job.run.load(20);
  job.sample(600);
  EXPECT_EQ(job.run.summarizer.present_findings(job.run.start).at(0).brief, "waits 80% of the time");
  EXPECT_EQ(figure(starvation_in(job.run).at(0), "lost_s"), 480);
}

TEST(Starved, CountsTheKernelsTimeInSmallReadsAsStorage) {
  for (const bool is_in_kernel : {true, false}) {
    Training job(1);
    job.sample(60, [&](int i) {
      job.does(100, Activity::poll, taking_batch)
          .does(101, i % 15 == 0 ? Activity::disk : Activity::running, in_dataset);
      Training::grow(job.processes[101].metrics, Field::disk_read_mib, 10);
      Training::grow(job.processes[101].metrics, Field::kernel_s, is_in_kernel ? 0.2 : 0.01);
    });
    EXPECT_EQ(verdict_on(job), is_in_kernel ? "disk at 20" : "loader_cpu at 20");
  }
}

TEST(Starved, GoesByWhatTheWorkersDoWhileTheRankWaitsForThem) {
  EXPECT_EQ(verdict_on(Training(2).waits_for_workers(Activity::running)), "loader_cpu at 20");
  EXPECT_EQ(verdict_on(Training(2).waits_for_workers(Activity::sleep)), "loader_wait at 20");
  EXPECT_EQ(verdict_on(Training(2).waits_for_workers(Activity::poll)), "loader_wait at 20");
  EXPECT_EQ(verdict_on(Training(2).waits_for_workers(Activity::disk)), "disk at 20");
  EXPECT_EQ(verdict_on(Training(2).waits(Activity::poll, taking_batch)), "unknown");
}

TEST(Starved, GoesByTheProgramThatAWorkerCalls) {
  for (const auto& [activity, verdict] :
       {std::pair(Activity::running, "loader_cpu at 20"), {Activity::poll, "loader_wait at 20"}}) {
    Training job(1);
    job.add(150, 101, ProcessRole::other).does(150, activity);
    EXPECT_EQ(verdict_on(job.waits_for_workers(Activity::child)), verdict);
  }
}

TEST(Starved, DoesNotBlameBusyWorkersForARankThatWaitsElsewhere) {
  EXPECT_EQ(verdict_on(Training(2).waits(Activity::poll, {in_script(70)}, Activity::running, in_dataset)),
            "unknown at 70");
}

TEST(Starved, BlamesPythonForMoreThanTheSpinningExplains) {
  EXPECT_EQ(verdict_on(Training(2).waits(Activity::running, {in_script(70)})), "python at 70");
  EXPECT_EQ(verdict_on(Training(0).waits(Activity::sleep, {in_script(70)})), "unknown at 70");
  const Stack reducing{in_torch("distributed/distributed_c10d.py", "all_reduce"), in_script(70)};
  EXPECT_EQ(verdict_on(Training(0).waits(Activity::running, reducing)), "unknown");
}

TEST(Starved, DoesNotNameTheLineThatWaitsForTheCard) {
  SyntheticJob job(250ms);
  job.add_rank(0).run.load(40);
  job.sample(400, [&](int i) {
    job.does(100, Activity::running, {in_script(i % 20 < 8 ? 60 : i % 20 < 14 ? 70 : 71 + i % 2)});
  });
  EXPECT_EQ(verdict_on(job), "python at 70");
}

TEST(Starved, DoesNotBlamePythonForWaitingForItsOtherCardsOrForRequests) {
  SyntheticJob in_turn(250ms, 3);
  in_turn.add_rank(0).does(100, Activity::running, {in_script(70)});
  for (int gpu = 0; gpu < 3; ++gpu) in_turn.run.processes({process_of("me", 100, 9000, 32)}, gpu);
  for (const Finding& finding : starvation_in(in_turn.sample(60).run)) EXPECT_EQ(finding.severity, Severity::info);

  Training server(0);
  server.add(1, 0, ProcessRole::other).does(1, Activity::poll, {{"/usr/lib/python3.12/asyncio/runners.py", 1, "run"}});
  EXPECT_EQ(verdict_on(server.waits(Activity::running, {in_script(70)})), "unknown");
}

TEST(Starved, TellsTooFewCoresFromOtherPeoplesLoad) {
  Training crowded(4);
  crowded.job.metrics.set(Field::allowed_cores, Value::known(1));
  crowded.queued_share = 0.75;
  EXPECT_EQ(verdict_on(crowded.waits_for_workers(Activity::running)), "too_few_cores at 20");

  Training beside_others(2);  // with the cores to itself, its card would still wait for half of the time
  beside_others.queued_share = 0.4;
  EXPECT_EQ(verdict_on(beside_others.waits_for_workers(Activity::running)), "loader_cpu at 20");
}

TEST(Starved, BlamesAQuotaOnlyForWorkThatNeedsTheCpu) {
  for (const auto& [activity, verdict] :
       {std::pair(Activity::running, "cpu_quota at 20"), {Activity::sleep, "loader_wait at 20"}}) {
    Training job(2);
    job.job.metrics.set(Field::cpu_limit_cores, Value::known(0.5));
    job.throttled_s = 0.2;
    EXPECT_EQ(verdict_on(job.waits_for_workers(activity)), verdict);
  }
}

TEST(Starved, FindsTheCauseWithoutStacksOrTheDriversPids) {
  Training job(2);
  job.run.frame.gpus[0].processes[0] = {.pid = 987'654};
  job.sample(60, [&](int i) {
    job.does(100, i % 10 < 3 ? Activity::running : Activity::poll)
        .does(101, Activity::running)
        .does(102, Activity::running);
  });
  EXPECT_EQ(verdict_on(job), "loader_cpu");
}

}  // namespace
}  // namespace gpuvane
