#include <fcntl.h>
#include <unistd.h>

#include <random>

#include "backends/drm/fdinfo.h"
#include "backends/drm/handle_scanner.h"
#include "backends/fake_machine.h"
#include "base/file.h"

namespace gpuvane {
namespace {

using Clients = FakeMachine;

TEST_F(Clients, OneClientUnderSeveralDescriptorsAndPidsCountsOnce) {
  add_card(0, "amdgpu", kDiscretePci);
  add_card(1, "amdgpu", "0000:04:00.0");
  for (const long ms : {1000, 1500}) {
    const std::string shared = client("amdgpu", kDiscretePci, 7, busy_ms("gfx", ms) + "drm-memory-vram:\t2048 KiB");
    set_client(100, 3, shared);
    set_client(100, 4, shared);
    set_client(101, 3, shared);
    set_client(102, 3, client("amdgpu", "0000:04:00.0", 7, busy_ms("gfx", ms / 2)), "renderD129");
    const DeviceSample first = sample();
    const DeviceSample second = sample(0s, 1);
    if (ms == 1000) continue;
    EXPECT_EQ(shown(first), "50");
    EXPECT_EQ(processes_of(first), "100: 50%, 2 MiB");
    EXPECT_EQ(shown(second), "25");
  }
}

TEST_F(Clients, ACardNodeIsCreditedToTheProcessThatGotItFromLogind) {
  add_card(0, "v3d", "");
  for (const int pid : {1, 400, 900}) set_client(pid, 9, client("v3d", "", 1, "drm-total-memory:\t1 MiB"), "card0");
  EXPECT_EQ(sample().processes.at(0).pid, 900);
}

TEST_F(Clients, AClassIsSummedOverClientsAndDividedByItsCapacity) {
  add_card(0, "i915", kIntegratedPci);
  const auto work = [&](long ms) {
    const std::string two = "drm-engine-capacity-video:\t2\n";
    set_client(100, 3, client("i915", kIntegratedPci, 1, busy_ms("render", ms * 3) + busy_ms("video", ms * 8) + two));
    set_client(100, 4, client("i915", kIntegratedPci, 2, two + busy_ms("video", ms * 4)));
    set_client(200, 3, client("i915", kIntegratedPci, 3, two + busy_ms("video", ms * 2)));
    return sample();
  };
  EXPECT_EQ(shown(work(100)), "no_data");
  const DeviceSample gpu = work(200);
  EXPECT_EQ(shown(gpu), "70");
  EXPECT_EQ(shown(gpu, Field::render_percent), "30");
  EXPECT_EQ(shown(gpu, Field::video_percent), "70");
  EXPECT_EQ(shown(gpu.processes.at(0).metrics[Field::utilization_percent]), "60");
  EXPECT_EQ(gpu.processes[0].breakdown->engines.back().busy_percent, 120);
}

TEST_F(Clients, CyclesAreMeasuredAgainstTheGpusOwnClock) {
  add_card(0, "xe", kDiscretePci);
  const auto work = [&](long cycles, long total) {
    const auto lines =
        fmt::format("drm-cycles-ccs:\t{}\ndrm-total-cycles-ccs:\t{}\ndrm-engine-capacity-ccs:\t4", cycles, total);
    for (const int id : {1, 2}) set_client(100 + id, 3, client("xe", kDiscretePci, id, lines));
    return sample(7s);
  };
  work(500, 10'000);
  EXPECT_EQ(shown(work(1'700, 11'000)), "60");  // 2 clients × 1200 / 1000 / 4
}

TEST_F(Clients, ACounterThatStepsBackCountsNothingUntilItPassesItsPeak) {
  add_card(0, "panthor", "");
  std::vector<std::string> loads;
  for (const long ms : {1000, 800, 900, 1250}) {
    set_client(100, 3, client("panthor", "", 1, busy_ms("panthor", ms)));
    loads.push_back(shown(sample()));
  }
  EXPECT_EQ(loads, (std::vector<std::string>{"no_data", "0", "0", "25"}));
}

TEST_F(Clients, MemoryKeepsItsMeaningAsItsUnitChanges) {
  add_card(0, "some_future_driver", "");
  for (const char* size : {"3 MiB", "3072 KiB", "3145728"}) {
    set_client(
        100, 3,
        client("some_future_driver", "", 1, fmt::format("drm-total-memory:\t9 MiB\ndrm-resident-memory:\t{}", size)));
    EXPECT_EQ(shown(sample().processes.at(0).metrics[Field::memory_used_mib]), "3") << size;
  }
}

TEST_F(Clients, AClientThatJoinsOrLeavesDoesNotDistortTheLoad) {
  add_card(0, "panfrost", "");
  set_client(100, 3, client("panfrost", "", 1, busy_ms("fragment", 90'000)));
  sample();
  set_client(100, 3, client("panfrost", "", 1, busy_ms("fragment", 90'100)));
  set_client(200, 3, client("panfrost", "", 2, busy_ms("fragment", 50'000)));
  const DeviceSample joined = sample();
  EXPECT_EQ(shown(joined), "10 partial");
  EXPECT_EQ(shown(joined.processes.at(1).metrics[Field::utilization_percent]), "no_data");
  remove("proc/100");
  set_client(200, 3, client("panfrost", "", 2, busy_ms("fragment", 50'400)));
  EXPECT_EQ(shown(sample()), "40");
}

TEST_F(Clients, IdleIsKnownOnlyIfEveryProcessCanBeSeen) {
  add_card(0, "v3d", "");
  EXPECT_EQ(shown(sample()), "0");
  hide_other_processes();
  const DeviceSample gpu = sample();
  EXPECT_EQ(shown(gpu), "no_data");
  EXPECT_EQ(gpu.process_status, Status::partial);
}

TEST_F(Clients, ZerosFromADriverWhoseProfilingIsOffAreNotIdleness) {
  write(add_card(0, "panfrost", "") + "profiling", "0\n");
  set_client(100, 3, client("panfrost", "", 1, busy_ms("fragment", 0)));
  sample();
  EXPECT_EQ(shown(sample()), "no_data");
}

TEST_F(Clients, ATreeWithoutLinksIsReadByItsFdinfoAlone) {
  add_card(0, "msm_dpu", "");
  write("proc/100/fdinfo/0", "pos:\t0\n");
  write("proc/100/fdinfo/3", client("msm", "", 1, "drm-resident-memory:\t5 MiB"));
  EXPECT_EQ(processes_of(sample()), "100: no_data%, 5 MiB");
}

TEST_F(Clients, ALiveProcessIsSeenToOpenAndCloseANode) {
  write("dev/dri/renderD128", "");
  drm::HandleScanner scanner({.clock = &clock});
  const auto ours = [&] {
    clock.advance(2s);
    return std::ranges::count(scanner.handles()->all, getpid(), &drm::NodeHandle::pid);
  };
  EXPECT_EQ(ours(), 0);
  Fd node = open_file(full_path("dev/dri/renderD128"), O_RDONLY).value();
  EXPECT_EQ(ours(), 1);
  node.close();
  EXPECT_EQ(ours(), 0);
}

TEST_F(Clients, DamagedFdinfoNeverGivesAnImpossibleLoad) {
  add_card(0, "v3d", "");
  constexpr std::array kKeys{"engine-a",  "engine-capacity-a", "cycles-b", "total-cycles-b",
                             "maxfreq-b", "total-x",           "engine-",  ""};
  constexpr std::array kValues{"0", "1", "999999999 ns", "18446744073709551615", "18446744073709551615 MiB", "-5",
                               "x", ""};
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  int known = 0;
  for (int round = 0; round < 150; ++round) {
    std::string lines;
    for (int i = 0; i < 6; ++i) lines += fmt::format("drm-{}:\t{}\n", kKeys[random() % 8], kValues[random() % 8]);
    set_client(100, 3, client("v3d", "", round / 3, lines));
    const auto load = sample().metrics.number(Field::utilization_percent);
    known += load ? 1 : 0;
    EXPECT_TRUE(!load || (*load >= 0 && *load <= 100)) << lines;
  }
  EXPECT_GT(known, 50);
}

TEST(Fdinfo, KeysThatShareAPrefixAreToldApart) {
  const drm::Fdinfo info = drm::parse_fdinfo(
      "drm-engine-capacity-vcs:\t2\ndrm-cycles-vcs:\t5\ndrm-total-cycles-vcs:\t9\ndrm-engine-cpu:\t7 ns\n"
      "drm-resident-vram:\t4 KiB\ndrm-memory-vram: \t4 KiB\n");
  ASSERT_EQ(info.engines.size(), 1);
  EXPECT_EQ(info.engines.at("vcs").capacity, 2);
  EXPECT_EQ(info.engines.at("vcs").total_cycles, 9);
  ASSERT_EQ(info.regions.size(), 1);
  EXPECT_EQ(info.regions[0].resident, 4096);
}

}  // namespace
}  // namespace gpuvane
