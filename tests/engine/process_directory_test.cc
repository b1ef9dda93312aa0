#include "engine/process_directory.h"

#include <filesystem>
#include <fstream>

#include <gmock/gmock.h>

#include "engine/fake_backend.h"

namespace gpuvane {
namespace {

class Directory : public ::testing::Test {
 protected:
  ~Directory() override { std::filesystem::remove_all(root_); }

  void rename(const char* name) const {
    std::filesystem::create_directories(root_ + "/proc/7");
    std::ofstream(root_ + "/proc/7/status") << "Name:\t" << name << "\nUid:\t0\n";
    std::ofstream(root_ + "/proc/7/cmdline") << name;
  }

  // Each frame also has a pid never seen before, so that the directory waits for whatever it looks up.
  std::string name_after(Duration step) {
    clock_.advance(step);
    Frame frame{.gpus = {{.processes = {{.pid = 7}, {.pid = ++other_pid_}}}}};
    directory_.identify(frame, {clock_, clock_.steady() + 1min});
    return frame.gpus[0].processes[0].identity->name;
  }

  int seconds_until_named(const char* name) {
    rename(name);
    int seconds = 1;
    while (name_after(1s) != name && seconds < 100) ++seconds;
    return seconds;
  }

  std::string root_ = fmt::format("{}/gpuvane-directory-{}", ::testing::TempDir(), getpid());
  ManualClock clock_;
  ThreadPool pool_;
  ProcessDirectory directory_{root_, std::nullopt, pool_, clock_};
  int other_pid_ = 100;
};

TEST_F(Directory, LooksLessOftenAtAProcessThatStaysTheSame) {
  EXPECT_EQ(seconds_until_named("bash"), 1);
  EXPECT_EQ(seconds_until_named("python"), 5);
  for (int second = 0; second < 5 + 10 + 20 + 40; ++second) name_after(1s);
  EXPECT_EQ(seconds_until_named("vllm"), 40);
  EXPECT_EQ(seconds_until_named("worker"), 5);

  for (int second = 0; second < 5 + 10 + 20; ++second) name_after(1s);
  rename("successor");
  EXPECT_EQ(name_after(6s), "successor");
}

}  // namespace
}  // namespace gpuvane
