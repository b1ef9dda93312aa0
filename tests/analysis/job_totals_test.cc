#include "analysis/stats/job_totals.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "analysis/stats/job_rates.h"
#include "support/made_up_job.h"

namespace gpuvane {
namespace {

using enum ProcessRole;
using testing::ElementsAre;
using testing::Pair;

SamplePosition at(int second) { return {.sample = static_cast<std::uint64_t>(second), .elapsed = second * 1s}; }

TEST(JobTotals, CountsOnlyWhatHappenedDuringTheRun) {
  JobTotals totals;
  for (int second = 0; second <= 10; ++second) {
    JobSample sample{.metrics = known_metrics({{Field::throttled_s, 500 + second},
                                               {Field::oom_kills, 3},
                                               {Field::memory_left_mib, 100 + std::abs(second - 4)},
                                               {Field::shm_used_mib, 50 - std::abs(second - 4)}})};
    sample.metrics.set(Field::memory_limit_mib, Value::unknown(Status::not_supported));
    sample.processes = {made_up_process(1, 0, rank, 0, {{Field::running_s, 900 + 0.25 * second}})};
    sample.processes[0].metrics.set(Field::read_mib, Value::unknown(Status::no_permission));
    if (second >= 8) {
      sample.processes[0].activity = second == 10 ? Activity::unknown : Activity::running;
      sample.processes.push_back(made_up_process(2, 1, loader_worker, 0, {{Field::running_s, second - 7.5}}));
    }
    totals.add(at(second), sample);
  }
  const JobSummary job = *totals.finish({.metrics = known_metrics({{Field::oom_kills, 4}})});

  const HostUsage& older = job.processes.at(0).use;
  EXPECT_EQ(older[Field::running_s].number(), 2.5);
  EXPECT_EQ(older.share(Field::running_s), 0.25);
  EXPECT_EQ(older.share(Field::queued_s), std::nullopt);
  EXPECT_EQ(older[Field::read_mib].status(), Status::no_permission);
  EXPECT_THAT(older.activities(), ElementsAre(Pair(Activity::poll, 0.8), Pair(Activity::running, 0.2)));
  EXPECT_EQ(job.processes.at(1).use[Field::running_s].number(), 2.5);
  EXPECT_EQ(job.processes.at(1).use.share(Field::running_s), 1);

  EXPECT_EQ(job.metrics.number(Field::throttled_s), 10);
  EXPECT_EQ(job.metrics.number(Field::oom_kills), 1);
  EXPECT_EQ(job.metrics.number(Field::host_oom_kills), std::nullopt);
  EXPECT_EQ(job.metrics.number(Field::memory_left_mib), 100);
  EXPECT_EQ(job.metrics.number(Field::shm_used_mib), 50);
  EXPECT_EQ(job.metrics[Field::memory_limit_mib].status(), Status::not_supported);
}

TEST(JobTotals, ARankThatIsEndingStaysARank) {
  JobTotals totals;
  totals.add(at(0), {.processes = {made_up_process(1, 0, rank, 3, {})}});
  totals.add(at(1), {.processes = {made_up_process(1, 0, other, std::nullopt, {})}});
  const JobProcessUse process = totals.finish({})->processes.at(0);
  EXPECT_EQ(std::pair(process.role, process.rank), std::pair(rank, std::optional(3)));
}

TEST(JobTotals, APidThatIsUsedAgainIsAnotherProcess) {
  JobTotals totals;
  totals.add(at(0), {});
  totals.add(at(1), {.processes = {made_up_process(7, 1, other, std::nullopt, {{Field::cpu_s, 0.75}})}});
  totals.add(at(2), {.processes = {made_up_process(7, 1, other, std::nullopt, {{Field::cpu_s, 0.5}})}});
  const JobSummary job = *totals.finish({});
  EXPECT_EQ(job.process_count, 2);
  EXPECT_EQ(job.use[Field::cpu_s].number(), 1.25);
}

TEST(JobTotals, ManyShortProcessesAreAllCountedButFewAreKept) {
  JobTotals totals;
  totals.add(at(0), {.processes = {made_up_process(1, 0, rank, 0, {{Field::cpu_s, 0}})}});
  for (int second = 1; second <= 500; ++second) {
    JobSample sample;
    for (int pid = 10 * second; pid < 10 * second + 10; ++pid) {
      JobProcess& process = sample.processes.emplace_back(
          made_up_process(pid, 1, pid % 2 == 0 ? loader_worker : other, pid, {{Field::cpu_s, pid == 77 ? 9.5 : 0.5}}));
      process.identity = std::make_shared<ProcessIdentity>(ProcessIdentity{.name = std::to_string(pid)});
    }
    totals.add(at(second), sample);
  }
  const JobSummary job = *totals.finish({});
  EXPECT_EQ(job.process_count, 5001);
  EXPECT_EQ(job.use[Field::cpu_s].number(), 2509);
  EXPECT_LT(job.processes.size(), 300);
  EXPECT_EQ(job.groups.size(), 7);
  for (const int pid : {1, 77}) EXPECT_EQ(std::ranges::count(job.processes, pid, &JobProcessUse::pid), 1);
}

TEST(JobRates, AreUnknownUntilAProcessHasBeenSeenTwice) {
  JobRates rates(900ms);
  const auto add = [&](Duration elapsed, std::vector<JobProcess> processes) {
    rates.add(elapsed, std::make_shared<const JobSample>(JobSample{.processes = std::move(processes)}));
  };
  add(0s, {made_up_process(1, 0, rank, 0, {{Field::cpu_s, 40}})});
  EXPECT_EQ(rates.total_per_second(Field::cpu_s), std::nullopt);
  add(2s, {made_up_process(1, 0, rank, 0, {{Field::cpu_s, 41}}), made_up_process(2, 1, other, 0, {{Field::cpu_s, 9}})});
  EXPECT_EQ(rates.total_per_second(Field::cpu_s), 0.5);
  EXPECT_EQ(rates.total_per_second(Field::cpu_s, other), std::nullopt);
  add(3s,
      {made_up_process(1, 0, rank, 0, {{Field::cpu_s, 42}}), made_up_process(2, 1, other, 0, {{Field::cpu_s, 11}})});
  EXPECT_EQ(rates.total_per_second(Field::cpu_s), 3);
}

}  // namespace
}  // namespace gpuvane
