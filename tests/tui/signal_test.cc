#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "base/file.h"
#include "tui/sources/process_probe.h"
#include "tui/stage.h"

namespace gpuvane::tui {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

// Every signal goes to a child that the test has started.
class Signalling : public ::testing::Test {
 protected:
  void SetUp() override {
    Pipe started = make_pipe().value();
    const int pid = fork();
    ASSERT_GE(pid, 0);
    started.write_end.close();
    if (pid == 0) _exit(sleep(100));
    // ThreadSanitizer blocks signals until fork() has returned in the child, and SIGKILL would overtake ours.
    char none = 0;
    ASSERT_EQ(read(started.read_end.get(), &none, 1), 0);
    child_ = {pid, ProcFs("").start_ticks(pid).value(), ProcFs("").status(pid).value().name};
    root_ = fs::path(::testing::TempDir()) / fmt::format("gpuvane-signal-{}", pid);
  }
  void TearDown() override {
    if (child_.pid > 0) fate();
    fs::remove_all(root_);
  }

  // Kills the child and gives the signal that it died of. That is SIGKILL unless a fatal signal was sent to it before.
  int fate() {
    int status = 0;
    kill(child_.pid, SIGKILL);
    waitpid(std::exchange(child_.pid, 0), &status, 0);
    return WTERMSIG(status);
  }

  void expect_refusal(const std::string& root, const Target& target, const char* reason) {
    const Result<> sent = ProcessProbe(root).send(target, SIGTERM);
    ASSERT_FALSE(sent);
    EXPECT_THAT(sent.error().message, HasSubstr(reason));
  }

  // Makes a /proc tree in which this process is `self` and runs in a container, and the child holds that file open.
  std::string container_root(int self, const char* held) {
    const fs::path child = root_ / "proc" / std::to_string(child_.pid);
    for (const fs::path& folder : {child / "fd", root_ / "dev", root_ / "proc" / std::to_string(self) / "ns"})
      fs::create_directories(folder);
    for (const char* file : {"stat", "status"})
      fs::create_symlink(fmt::format("/proc/{}/{}", child_.pid, file), child / file);
    fs::create_symlink(held, child / "fd/3");
    fs::create_directory_symlink(std::to_string(self), root_ / "proc/self");
    fs::create_symlink("pid:[4026532999]", root_ / "proc/self/ns/pid");
    const std::ofstream node(root_ / "dev/nvidiactl");
    return root_;
  }

  Target child_;
  fs::path root_;
};

TEST_F(Signalling, ReachesTheProcessThatWasShown) {
  EXPECT_TRUE(ProcessProbe("").send(child_, SIGTERM));
  EXPECT_EQ(fate(), SIGTERM);
}

TEST_F(Signalling, SparesAProcessThatOnlyHasTheSamePid) {
  expect_refusal("", {child_.pid, child_.start_ticks - 1, child_.name}, "no longer the process");
  expect_refusal("", {child_.pid, child_.start_ticks, "python"}, "no longer the process");
  EXPECT_EQ(fate(), SIGKILL);
}

TEST_F(Signalling, SparesAllWhenProcIsAnotherNamespaces) {
  expect_refusal(container_root(getpid() + 1'000'000, "/dev/nvidia0"), child_, "not one of this system's");
  EXPECT_EQ(fate(), SIGKILL);
}

TEST_F(Signalling, InAContainerSparesAProcessThatDoesNotUseTheDriver) {
  expect_refusal(container_root(getpid(), "/dev/null"), child_, "another namespace");
  EXPECT_EQ(fate(), SIGKILL);
}

TEST_F(Signalling, InAContainerReachesAProcessThatUsesTheDriver) {
  EXPECT_TRUE(ProcessProbe(container_root(getpid(), "/dev/nvidia0")).send(child_, SIGTERM));
  EXPECT_EQ(fate(), SIGTERM);
}

}  // namespace
}  // namespace gpuvane::tui
