#include <gmock/gmock.h>

#include "analysis/synthetic_job.h"

namespace gpuvane {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

void set_card(SyntheticRun& run, int gpu, double percent, double memory_busy, double power_w) {
  run.load(percent, gpu).set(Field::memory_busy_percent, memory_busy, gpu).set(Field::power_w, power_w, gpu);
}

const Stack in_all_reduce{in_torch("distributed/distributed_c10d.py", "all_reduce"), in_script(40)};

// Three ranks that have worked for a minute.
struct Ranks : SyntheticJob {
  Ranks() : SyntheticJob(1s, 3) {
    add_rank(0).add_rank(1).add_rank(2);
    work(60);
  }

  Ranks& work(int seconds) {
    for (int gpu = 0; gpu < 3; ++gpu) {
      set_card(run, gpu, 100, 40, 500);
      does(100 * (gpu + 1), Activity::running);
    }
    sample(seconds);
    return *this;
  }

  // Rank 1 leaves its card idle, and the others spin in a collective.
  Ranks& wait_for_rank_1(Activity its_activity) {
    for (const int gpu : {0, 2}) {
      set_card(run, gpu, 100, 0, 110);
      does(100 * (gpu + 1), Activity::running, in_all_reduce);
    }
    set_card(run, 1, 0, 0, 70);
    does(200, its_activity, {in_script(88)});
    return *this;
  }

  std::vector<Finding> hangs_now() const {
    std::vector<Finding> found = run.summarizer.present_findings(run.start);
    std::erase_if(found, [](const Finding& finding) { return finding.kind != FindingKind::hung; });
    return found;
  }
};

TEST(Hung, NamesTheOddRankAndItsLineAndIsNoImbalance) {
  Ranks job;
  job.wait_for_rank_1(Activity::lock).sample(55);
  EXPECT_THAT(job.hangs_now(), IsEmpty());
  job.sample(145);
  EXPECT_EQ(job.hangs_now().size(), 1);

  const Summary summary = job.run.finish(143);
  EXPECT_THAT(findings_of(summary, FindingKind::imbalance), IsEmpty());
  const Finding& hang = summary.findings.at(0);
  EXPECT_EQ(hang.severity, Severity::critical);
  EXPECT_EQ(hang.gpu, std::nullopt);
  EXPECT_THAT(hang.suspect_ranks, ElementsAre(1));
  EXPECT_EQ(hang.where, in_script(88));
  EXPECT_EQ(hang.stacks.size(), 3);
  EXPECT_NEAR(figure(hang, "stuck_s").value(), 200, 2);
}

TEST(Hung, IsNotOneRankThatGetsOn) {
  const std::map<std::string, std::function<void(Ranks&, int)>> ways{
      {"compiles",
       [](Ranks& job, int) {
         job.does(200, Activity::running, {in_script(88)});
         Ranks::grow(job.processes[200].metrics, Field::resident_mib, 1);
       }},
      {"has a compiler run",
       [](Ranks& job, int i) {
         if (i == 0) job.add(201, 200, ProcessRole::other).does(201, Activity::running);
       }},
      {"saves", [](Ranks& job, int) { Ranks::grow(job.processes[200].metrics, Field::written_mib, 0.1); }},
      {"uploads, and says so",
       [](Ranks& job, int i) { Ranks::grow(job.processes[200].metrics, Field::written_mib, i % 30 == 0 ? 0.001 : 0); }},
      {"flushes", [](Ranks& job, int) { job.does(200, Activity::disk); }},
      {"evaluates", [](Ranks& job, int) { set_card(job.run, 1, 20, 5, 150); }},
      {"goes on slowly", [](Ranks& job, int i) { job.does(200, Activity::poll, {in_script(i / 30)}); }}};
  for (const auto& [name, way] : ways) {
    Ranks job;
    job.wait_for_rank_1(Activity::lock).sample(900, [&](int i) { way(job, i); });
    EXPECT_THAT(findings_of(job.run.finish(1), FindingKind::hung), IsEmpty()) << name;
  }
}

TEST(Hung, IsNotHiddenByALoopThatPollsOrByALogger) {
  Ranks job;
  job.add(201, 200, ProcessRole::other);
  job.wait_for_rank_1(Activity::sleep).sample(90, [&](int i) {
    job.does(200, Activity::sleep, {in_script(88 + i % 2)});
    Ranks::grow(job.processes[201].metrics, Field::read_mib, 3);
    Ranks::grow(job.processes[201].metrics, Field::cpu_s, i % 15 == 0 ? 0.3 : 0);
  });
  EXPECT_EQ(job.hangs_now().size(), 1);
}

TEST(Hung, GivesARankThatComputesInPlaceEightMinutes) {
  Ranks job;
  job.wait_for_rank_1(Activity::running).sample(470);
  EXPECT_THAT(job.hangs_now(), IsEmpty());
  job.sample(40);
  EXPECT_THAT(job.hangs_now().at(0).suspect_ranks, ElementsAre(1));
}

TEST(Hung, WaitsFiveTimesTheLongestStallSoFarUnlessTold) {
  Ranks job;
  job.wait_for_rank_1(Activity::sleep).sample(41);
  job.work(20).wait_for_rank_1(Activity::sleep).sample(190);
  EXPECT_THAT(job.hangs_now(), IsEmpty());
  job.sample(20);
  EXPECT_EQ(job.hangs_now().size(), 1);

  Ranks told;
  told.job.hang_after = 5s;
  told.wait_for_rank_1(Activity::sleep).sample(8);
  EXPECT_EQ(told.hangs_now().size(), 1);
}

TEST(Hung, IsOnlyInfoIfTheJobGoesOn) {
  Ranks job;
  job.wait_for_rank_1(Activity::sleep).sample(100);
  EXPECT_EQ(findings_of(job.work(10).run.finish(1), FindingKind::hung).at(0).severity, Severity::info);
}

TEST(Hung, NamesAMinorityThatCalledAnotherCollectiveButNotOneOfEquals) {
  for (const int line : {40, 41}) {
    Ranks job;
    job.wait_for_rank_1(Activity::running).does(200, Activity::running, {in_all_reduce[0], in_script(line)});
    set_card(job.run, 1, 100, 0, 110);
    job.sample(90);
    EXPECT_EQ(job.hangs_now().at(0).suspect_ranks, line == 40 ? std::vector<int>() : std::vector{1});
  }
}

TEST(Hung, IsAJobWhoseCardsAreAllIdleButNotAServer) {
  for (const bool serves : {false, true}) {
    Ranks job;
    Stack stack{in_script(12)};
    if (serves) stack.insert(stack.begin(), {"/usr/lib/python3.12/asyncio/base_events.py", 1, "run_forever"});
    for (int gpu = 0; gpu < 3; ++gpu) {
      set_card(job.run, gpu, 0, 0, 70);
      job.does(100 * (gpu + 1), Activity::poll, stack);
    }
    job.sample(90);
    EXPECT_EQ(job.hangs_now().size(), serves ? 0 : 1);
  }
}

TEST(Hung, IsNotASmallModelThatNeverDrewMorePowerUnlessARankIsInACollective) {
  for (const bool is_collective : {false, true}) {
    SyntheticJob job;
    job.add_rank(0).does(100, Activity::running, is_collective ? in_all_reduce : Stack{in_script(5)});
    set_card(job.run.set(Field::power_limit_w, 700), 0, 100, 0, 115);
    EXPECT_EQ(findings_of(job.sample(900).run.finish(1), FindingKind::hung).size(), is_collective ? 1 : 0);
  }
}

TEST(Hung, SeesTheWorkOfARankThatAlsoHasAContextOnAStuckCard) {
  for (const bool computes : {true, false}) {
    Ranks job;
    job.run.processes({process_of("me", 100, 9000), process_of("me", 200, 500), process_of("me", 300, 500)});
    job.wait_for_rank_1(computes ? Activity::running : Activity::lock).sample(200);
    const std::vector<Finding> hangs = job.hangs_now();
    EXPECT_EQ(hangs.empty() ? std::vector<int>() : hangs[0].suspect_ranks,
              computes ? std::vector<int>() : std::vector{1});
    EXPECT_EQ(hangs.empty(), computes);
  }
}

TEST(Hung, InAContainerGoesByWhatTheRanksDo) {
  for (const bool computes : {true, false}) {
    Ranks job;
    for (DeviceSample& gpu : job.run.frame.gpus) gpu.processes = {{.pid = 987'654}};
    job.wait_for_rank_1(computes ? Activity::running : Activity::lock);
    if (computes) job.does(100, Activity::lock, in_all_reduce).does(300, Activity::lock, in_all_reduce);
    job.sample(200);
    ASSERT_EQ(job.hangs_now().empty(), computes);
    if (!computes) {
      EXPECT_THAT(job.hangs_now()[0].suspect_ranks, ElementsAre(1));
    }
  }
}

TEST(Hung, GivesARankThatWaitsOnTheNetworkFiveMinutes) {
  Ranks job;
  job.wait_for_rank_1(Activity::poll)
      .does(200, Activity::poll, {{"/usr/lib/python3.12/ssl.py", 1, "read"}, in_script(88)});
  job.sample(290);
  EXPECT_THAT(job.hangs_now(), IsEmpty());
  job.sample(20);
  EXPECT_EQ(job.hangs_now().size(), 1);
}

TEST(Hung, DoesNotBlameTheLastRankThatIsLeft) {
  SyntheticJob job;
  set_card(job.add_rank(0).run, 0, 100, 40, 500);
  set_card(job.does(100, Activity::running, in_all_reduce).sample(30).run, 0, 100, 0, 110);
  EXPECT_THAT(findings_of(job.sample(90).run.finish(1), FindingKind::hung).at(0).suspect_ranks, IsEmpty());
}

TEST(Hung, IsFoundWhenACardIsLost) {
  Ranks job;
  job.wait_for_rank_1(Activity::lock);
  DeviceSample& lost = job.run.frame.gpus[1];
  lost = {.device = lost.device, .state = DeviceState::lost};
  job.sample(90);
  EXPECT_THAT(job.hangs_now().at(0).suspect_ranks, ElementsAre(1));
}

TEST(Hung, InALogNeedsAFallFromTheRunsOwnLevel) {
  const auto hangs = [](double percent, double memory_busy, double power_w, int seconds) {
    SyntheticRun run;
    set_card(run.memory(9000), 0, 100, 40, 500);
    run.sample(600);
    set_card(run, 0, percent, memory_busy, power_w);
    return findings_of(run.sample(seconds).finish(), FindingKind::hung).size();
  };
  EXPECT_EQ(hangs(100, 0, 110, 600), 1);
  EXPECT_EQ(hangs(100, 0, 110, 120), 0);  // it may be a checkpoint
  EXPECT_EQ(hangs(100, 0, 480, 600), 0);  // a kernel that only computes
  EXPECT_EQ(hangs(100, 15, 200, 600), 0);
  EXPECT_EQ(hangs(0, 0, 70, 600), 0);
}

}  // namespace
}  // namespace gpuvane
