// What Python's tests cannot do: run the library's threads under the sanitizers.

#include <gpuvane/gpuvane.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <future>
#include <thread>

#include <gmock/gmock.h>

#include "engine/threads/fork_guard.h"
#include "library/columns.h"
#include "library/monitor.h"

namespace gpuvane {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsNan;

// One simulation for the whole process, as there is one engine.
class Library : public ::testing::Test {
 protected:
  static void SetUpTestSuite() {
    std::filesystem::create_directory(folder());
    std::ofstream(folder() / "scenario.toml") << "[[gpu]]\nmodel = 'h100'\nutilization = 30\n[[gpu]]\nmodel = 'l40s'\n";
    setenv("GPUVANE_SIM_SCENARIO", (folder() / "scenario.toml").c_str(), 1);
    setenv("GPUVANE_NVML_LIBRARY", SIMULATOR_FOLDER "/libnvidia-ml.so.1", 1);
    setenv("GPUVANE_SYSROOT", folder().c_str(), 1);
  }
  static void TearDownTestSuite() { std::filesystem::remove_all(folder()); }

  static std::filesystem::path folder() { return ::testing::TempDir() + fmt::format("gpuvane-library-{}", getpid()); }
};

TEST_F(Library, AMonitorTakesMarksAndAnEndFromAnyThread) {
  const std::string path = folder() / "run.gpv";
  const auto monitor = *InProcessMonitor::start({.interval = 1ms, .recording_path = path});
  const auto work = [&] {
    for (int i = 0; i < 20; ++i) {
      monitor->mark("step");
      EXPECT_TRUE(take_snapshot({}, {.fields = {Field::power_w}}));
    }
    return monitor->finish();
  };
  auto other = std::async(std::launch::async, work);
  const auto report = work();
  EXPECT_EQ(other.get(), report);
  EXPECT_GE(report->summary.phases.back().times, 20);
  EXPECT_EQ(report->summary.gpus.at(0).stats(Field::utilization_percent)->max, 30);

  const std::string bytes = *read_file(path, 1 << 30);
  std::string_view unread = bytes;
  Columns columns;
  const auto source = [&](std::span<char> buffer) {
    const std::size_t count = unread.copy(buffer.data(), buffer.size());
    unread.remove_prefix(count);
    return count;
  };
  EXPECT_THAT(read_recording(source, columns)->warnings, ElementsAre());
  EXPECT_EQ(columns.time_us.size(), 2 * report->summary.samples);
}

TEST_F(Library, ThePublicApiReturnsItsErrors) {
  EXPECT_THAT(api::snapshot({.fields = {"power"}}).error(), HasSubstr("Did you mean power_w?"));
  EXPECT_THAT(api::snapshot({.gpus = "5"}).error(), HasSubstr("there is no GPU 5"));
  EXPECT_THAT(api::Watch::start({}, 0us).error(), HasSubstr("from 1 ms"));
  EXPECT_THAT(api::Watch::start({}, 1ms, 100h).error(), HasSubstr("past the limit"));
}

// ThreadSanitizer's _exit() would report the parent's threads as leaked.
void end_child(int status) { syscall(SYS_exit_group, status); }

TEST_F(Library, APublicWatchRefusesAForkedChild) {
  const auto watch = api::Watch::start({.fields = {"utilization.gpu"}, .gpus = "0"}, 1ms);
  EXPECT_EQ(watch->latest()->gpus.at(0).metrics.at("utilization_percent"), 30);
  const pid_t child = fork();
  if (child == 0) end_child(watch->latest() ? 1 : 0);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(ForkGuard, AForkWaitsForTheCallUnderWay) {
  guard_forks();
  std::atomic<bool> is_in_call = false;
  std::atomic<bool> has_begun = false;
  SteadyTime began;
  const std::jthread caller([&] {
    began = system_clock().steady();
    const DriverCall call;
    is_in_call = true;
    has_begun = true;
    std::this_thread::sleep_for(30ms);
    is_in_call = false;
  });
  while (!has_begun) std::this_thread::yield();
  const pid_t child = fork();
  if (child == 0) end_child(is_in_call ? 1 : 0);
  const bool gave_up = system_clock().steady() - began >= 250ms;  // as it may on a stalled machine
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_TRUE(status == 0 || gave_up);
}

TEST(ColumnsTable, AFieldThatAppearsLateIsUnknownBefore) {
  Frame frame{.gpus = {{.device = std::make_shared<Device>()}}};
  Columns columns;
  columns.add(frame);
  frame.gpus[0].metrics.set(Field::power_w, Value::known(5));
  columns.add(frame);
  EXPECT_THAT(columns.metrics.at(Field::power_w), ElementsAre(IsNan(), 5));
}

}  // namespace
}  // namespace gpuvane
