#include "engine/job/job_reader.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <future>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "engine/job/memory_poller.h"

namespace gpuvane {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// No real process has so high a pid.
constexpr int kBasePid = 5'000'000;

class MadeUpJob : public ::testing::Test {
 protected:
  MadeUpJob() { EXPECT_NE(mkdtemp(root.data()), nullptr); }
  ~MadeUpJob() override { std::filesystem::remove_all(root); }

  // Processes are numbered in the order in which they started.
  void start(int number, int parent, const std::string& name, std::string environment = "") const {
    const std::string directory = fmt::format("{}/proc/{}/", root, kBasePid + number);
    std::filesystem::create_directories(directory);
    std::ofstream(directory + "stat") << fmt::format("{} ({}) R {} 7 7 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 {} 1000 0\n",
                                                     kBasePid + number, name, kBasePid + parent, number);
    std::ofstream(directory + "status") << fmt::format("Name:\t{}\nPPid:\t{}\nUid:\t0\n", name, kBasePid + parent);
    std::ofstream(directory + "cmdline") << name << ' ' << number;
    std::ranges::replace(environment, ' ', '\0');
    std::ofstream(directory + "environ") << environment;
  }

  static std::shared_ptr<const JobSample> read(JobReader& reader, std::vector<int> gpu_pids = {}) {
    return reader.read(
        {std::move(gpu_pids), /*wants_stacks=*/true, {system_clock(), system_clock().steady() + 20s, {}}});
  }

  // Gives the name, the role and any rank of each process.
  std::vector<std::string> describe(const CommandTree& tree, std::vector<int> gpu_pids = {}) const {
    JobReader reader(root, {.tree = tree});
    const auto job = read(reader, std::move(gpu_pids));
    std::vector<std::string> lines;
    for (const JobProcess& process : job->processes) {
      lines.push_back(fmt::format("{} {}", process.identity->name, role_name(process.role)));
      if (process.rank) lines.back() += fmt::format(" {}", *process.rank);
    }
    return lines;
  }

  std::string root = ::testing::TempDir() + "gpuvane-XXXXXX";
  const std::string task = "SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=";
};

TEST_F(MadeUpJob, ASlurmStepIsItsTasksWithoutTheDaemonOrGpuvane) {
  start(1, 0, "slurmstepd");
  start(2, 1, "gpuvane", task + "0");
  start(3, 1, "python", task + "1");
  start(4, 2, "notifier", task + "0");
  start(5, 2, "gpuvane", task + "0");
  start(6, 5, "gpuvane-driver", task + "0");
  start(7, 2, "signal-witness", task + "0");
  start(8, 2, "sh", task + "0");
  start(9, 8, "python", task + "0");
  start(10, 0, "stranger");
  EXPECT_THAT(describe({.supervisor = kBasePid + 2, .monitor = kBasePid + 5, .slurm_step = kBasePid + 1},
                       {kBasePid + 3, kBasePid + 9}),
              ElementsAre("python rank 1", "sh other 0", "python rank 0"));
}

TEST_F(MadeUpJob, ALauncherThatIsATaskIsNoRank) {
  start(1, 0, "torchrun", task + "0");
  start(2, 1, "python", task + "0 RANK=0");
  start(3, 1, "python", task + "0 RANK=1");
  EXPECT_THAT(describe({.command = kBasePid + 1}), ElementsAre("torchrun launcher", "python rank 0", "python rank 1"));
}

TEST_F(MadeUpJob, RanksThatShareATaskDoNotTakeItsNumber) {
  start(1, 0, "python", task + "1");
  start(2, 1, "python", task + "1");
  start(3, 1, "python", task + "1");
  EXPECT_THAT(describe({.command = kBasePid + 1}, {kBasePid + 2, kBasePid + 3}),
              ElementsAre("python other", "python rank", "python rank"));
}

TEST_F(MadeUpJob, AStackReadThatBlocksCostsOnlyTheStacks) {
  start(1, 0, "python", "RANK=0");
  std::promise<void> release;
  const auto open_when_released = [released = release.get_future().share()](int /*pid*/) -> Result<Fd> {
    released.wait();
    return failure("refused");
  };
  JobReader reader(root, {.tree = {.command = kBasePid + 1}, .open_memory = open_when_released});
  std::shared_ptr<const JobSample> job;
  for (int sample = 0; sample < 5; ++sample) {
    job = read(reader);
    ASSERT_NE(job, nullptr);
    EXPECT_EQ(job->processes.at(0).activity, Activity::running);
  }
  EXPECT_THAT(job->why_no_stacks, HasSubstr("does not return"));

  release.set_value();
  const SteadyTime deadline = system_clock().steady() + 20s;
  while (job->why_no_stacks != "refused" && system_clock().steady() < deadline) job = read(reader);
  EXPECT_EQ(job->why_no_stacks, "refused");
}

TEST(MemoryReads, AreFrequentEarlyInASmallJobUnlessTheyAreSlow) {
  EXPECT_LT(pause_after_memory_read(15ms, /*is_early=*/true), 1s);
  EXPECT_EQ(pause_after_memory_read(30ms, /*is_early=*/true), 6s);
  EXPECT_EQ(pause_after_memory_read(30ms, /*is_early=*/false), 30s);
  EXPECT_EQ(pause_after_memory_read(1s, /*is_early=*/false), 5min);
}

}  // namespace
}  // namespace gpuvane
