#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "analysis/synthetic_gpu.h"

namespace gpuvane {
namespace {

using testing::HasSubstr;
using testing::Not;

// A command on GPU 0 of two, sampled once a second, whose processes are a rank (pid 10) and its worker (pid 11).
class Death : public testing::Test {
 protected:
  Death() {
    run_.start.command = "train";
    run_.processes({}, 1);
    hold(20'000);
    watch({10, 11});
  }

  void hold(double mib) { run_.processes({process_of("me", 10, mib, 90)}); }

  Metrics counts() const {
    return {{Field::oom_kills, in_cgroup_ ? Value::known(*in_cgroup_) : Value::unknown(Status::not_supported)},
            {Field::host_oom_kills, Value::known(on_host_)}};
  }

  void watch(const std::vector<int>& pids) {
    JobSample job{.metrics = counts()};
    for (const int pid : pids) {
      job.processes.push_back({.pid = pid,
                               .identity = process_of("me", pid, 0).identity,
                               .role = pid == 10 ? ProcessRole::rank : ProcessRole::loader_worker});
    }
    run_.frame.job = std::make_shared<JobSample>(job);
  }

  void kill_something() {
    if (in_cgroup_) ++*in_cgroup_;
    ++on_host_;
  }

  // Ends the run `after` its last sample, and returns the cause, or "none" if there is no finding.
  std::string cause(int status, const std::string& error = "", Duration after = 500ms) {
    const RunEnd end{.exit = CommandExit{status, *run_.frame.elapsed + after},
                     .ends_with_command = true,
                     .job = {.metrics = counts(), .last_error = error}};
    const auto deaths = findings_of(run_.summarizer.finish(run_.start, end), FindingKind::died);
    if (deaths.empty()) return "none";
    death_ = deaths.front();
    return *std::ranges::find(death_.text_figures, "cause", &TextFigure::key)->text;
  }

  SyntheticRun run_{1s, 2};
  std::optional<double> in_cgroup_ = 4;
  double on_host_ = 7;
  Finding death_{};
};

TEST_F(Death, AWorkerThatVanishesWithAnOomKillIsItsVictim) {
  run_.sample(5);
  kill_something();
  watch({10});
  run_.sample(5);
  EXPECT_EQ(cause(1), "host_oom");
  EXPECT_EQ(death_.message, "The job ran out of host memory: the kernel killed a loader worker (pid 11)");
}

TEST_F(Death, AKillAfterTheLastSampleIsSeenInTheLastReading) {
  run_.sample(5);
  kill_something();
  EXPECT_EQ(cause(1, "RuntimeError: DataLoader worker (pid 11) is killed by signal: Killed."), "host_oom");
  EXPECT_EQ(death_.process->pid, 11);
  EXPECT_THAT(death_.message, Not(HasSubstr("probably")));
}

TEST_F(Death, AKillInTheMomentOfASilentFailureIsProbablyItsCause) {
  run_.sample(5);
  kill_something();
  EXPECT_EQ(cause(1), "host_oom");
  EXPECT_THAT(death_.message, HasSubstr("probably"));
}

TEST_F(Death, AKillInTheMomentOfAKeyErrorIsNot) {
  run_.sample(5);
  kill_something();
  EXPECT_EQ(cause(1, "KeyError: 'lr'"), "unknown");
}

TEST_F(Death, AKillOfAnotherJobInTheCgroupIsNotOurs) {
  run_.sample(5);
  kill_something();
  watch({10, 11});
  run_.sample(10);
  EXPECT_EQ(cause(137), "signal");
}

TEST_F(Death, TheMachinesCountAllowsOnlyProbably) {
  in_cgroup_.reset();
  watch({10});
  run_.sample(5);
  kill_something();
  EXPECT_EQ(cause(137), "host_oom");
  EXPECT_EQ(death_.message, "The job probably ran out of host memory: the kernel killed python (pid 10)");
}

TEST_F(Death, TheMachinesCountMeansNothingIfTheCgroupsStaysTheSame) {
  run_.sample(5);
  ++on_host_;
  EXPECT_EQ(cause(137), "signal");
}

TEST_F(Death, AKillThatTheJobSurvivedForLongIsNotItsCause) {
  run_.sample(5);
  kill_something();
  watch({10});
  run_.sample(120);
  EXPECT_EQ(cause(1), "unknown");
}

TEST_F(Death, MemoryThatRoseToTheLimitIsEvidence) {
  run_.sample(5);
  run_.sample(3, [&](int i) { hold(39'000 + 20'000 * i); });
  EXPECT_EQ(cause(1), "gpu_oom");
  EXPECT_EQ(death_.gpu, 0);
}

TEST_F(Death, SoIsASteadyClimbThatReachesItBetweenSamples) {
  run_.sample(4, [&](int i) { hold(10'000 + 20'000 * i); });
  EXPECT_EQ(cause(1, "", 600ms), "gpu_oom");
}

TEST_F(Death, ButNotOneThatEndsWellBelow) {
  run_.sample(4, [&](int i) { hold(10'000 + 20'000 * i); });
  EXPECT_EQ(cause(1, "", 100ms), "unknown");
}

TEST_F(Death, AnErrorOfAnotherKindOutweighsTheRise) {
  run_.sample(3, [&](int i) { hold(39'000 + 20'000 * i); });
  EXPECT_EQ(cause(1, "KeyError: 'lr'"), "unknown");
}

TEST_F(Death, MemoryThatWasTakenInStepsAndThenLayFlatIsNoEvidence) {
  run_.sample(3);
  run_.sample(3, [&](int i) { hold(78'000 + 20 * i); });
  EXPECT_EQ(cause(1), "unknown");
}

TEST_F(Death, NorIsOneLeapFromAnEmptyCard) {
  run_.sample(2, [&](int i) { hold(i == 0 ? 500 : 79'000); });
  EXPECT_EQ(cause(1), "unknown");
}

TEST_F(Death, NorIsOneStepFromTheWeightsToTheTop) {
  run_.sample(3);
  run_.sample(2, [&](int) { hold(78'500); });
  EXPECT_EQ(cause(1), "unknown");
}

TEST_F(Death, NorIsSuchAStepWithASampleInItsMiddle) {
  run_.sample(3);
  run_.sample(2, [&](int i) { hold(i == 0 ? 70'000 : 78'500); });
  EXPECT_EQ(cause(1), "unknown");
}

TEST_F(Death, NorIsOneAfterWeightsThatLoadedSlowly) {
  run_.sample(9, [&](int i) { hold(i < 8 ? 20'000 + 5'000 * i : 78'500); });
  EXPECT_EQ(cause(1), "unknown");
}

TEST_F(Death, NorIsAPeakThatTheJobCameBackFrom) {
  run_.sample(8, [&](int i) { hold(i == 3 ? 79'500 : 40'000); });
  EXPECT_EQ(cause(1), "unknown");
}

TEST_F(Death, ALeakThatFilledTheCardIsEvidenceEvenAfterAPlateau) {
  run_.sample(620, [&](int i) { hold(std::min(20'000 + 100 * i, 79'900)); });
  EXPECT_EQ(cause(1), "gpu_oom");
}

TEST_F(Death, TroubleOnAnotherCardIsNotTheJobs) {
  run_.sample(3, [&](int i) { run_.processes({process_of("other", 99, 39'000 + 20'000 * i)}, 1); });
  run_.frame.gpus[1].xids = {79};
  run_.frame.gpus[1].state = DeviceState::lost;
  run_.sample(1);
  EXPECT_EQ(cause(1), "unknown");
}

TEST_F(Death, AnXidFromLongBeforeIsNotTheCause) {
  run_.sample(120, [&](int i) { run_.frame.gpus[0].xids = i == 5 ? std::vector{31} : std::vector<int>(); });
  EXPECT_EQ(cause(1), "unknown");
}

TEST_F(Death, TorchrunThatWasToldToStopDidNotDie) {
  run_.sample(2);
  EXPECT_EQ(cause(1, "torch.distributed.elastic.multiprocessing.api.SignalException: Process 9 got signal: 15"),
            "none");
}

}  // namespace
}  // namespace gpuvane
