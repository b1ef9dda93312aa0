#include "launch/sweep/keeper/outcome.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include <gtest/gtest.h>

#include "support/manual_clock.h"

namespace gpuvane {
namespace {

// The cause of a job that gets SIGKILL after ten minutes, on a machine whose kernel killed a process for lack of
// memory in the minute `kill_minute`.
std::string cause_of_sigkill(int kill_minute) {
  const std::filesystem::path root = fmt::format("{}outcome-{}", testing::TempDir(), getpid());
  std::filesystem::create_directories(root / "proc");
  const auto count_kills = [&](int count) {
    std::ofstream(root / "proc/vmstat") << "pgfault 9\noom_kill " << count << '\n';
  };
  count_kills(3);
  ManualClock clock;
  RecentOomKills kills({&clock, root});
  for (int minute = 1; minute <= 10; ++minute) {
    clock.advance(1min);
    kills.update();
    if (minute == kill_minute) count_kills(4);
  }
  JobEnd end{.status = 137, .run_time = 10min};
  explain_failure(end, Fd(), 0, kills);
  std::filesystem::remove_all(root);
  return end.cause;
}

TEST(Outcome, ASigkillIsBlamedOnHostMemoryOnlyIfTheKernelHasJustKilled) {
  EXPECT_EQ(cause_of_sigkill(10), "host_oom");
  EXPECT_EQ(cause_of_sigkill(2), "signal");
  EXPECT_EQ(cause_of_sigkill(0), "signal");
}

}  // namespace
}  // namespace gpuvane
