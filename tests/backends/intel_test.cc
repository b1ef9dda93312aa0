#include <cerrno>
#include <map>

#include "backends/fake_machine.h"

namespace gpuvane {
namespace {

// perf's counters, by the unit's type and the event's config.
std::map<std::pair<std::uint32_t, std::uint64_t>, std::uint64_t> perf_counts;

tl::expected<os::PerfCounter, int> open_fake_counter(const os::PerfEvent& event) {
  const std::pair key(event.type, event.config);
  if (!perf_counts.contains(key)) return tl::unexpected(ENOENT);
  return [key] { return perf_counts.at(key); };
}

class Intel : public FakeMachine {
 protected:
  Intel() {
    perf_counts.clear();
    platform.open_counter = open_fake_counter;
  }

  void add_event(const std::string& unit, int type, const std::string& name, const std::string& terms,
                 std::uint64_t config) {
    write(units + unit + "/type", type);
    write(units + unit + "/events/" + name, terms + '\n');
    perf_counts[{type, config}] = 0;
  }

  // Writes the driver's reply as i915_drm.h and xe_drm.h lay it out: a region of system memory, then one of VRAM.
  void set_regions(std::size_t header_bytes, std::uint64_t total, std::uint64_t other) const {
    std::vector<std::uint64_t> words(header_bytes / 8 + 22);
    words[0] = 2;
    words[header_bytes / 8 + 1] = words[header_bytes / 8 + 2] = std::uint64_t{64} << 30;
    std::ranges::copy(std::array<std::uint64_t, 3>{1, total, other}, words.end() - 11);
    write("dev/dri/renderD128", std::string_view(reinterpret_cast<const char*>(words.data()), words.size() * 8));
  }

  const std::string units = "sys/bus/event_source/devices/";
  const std::string rc6 = "sys/class/drm/card0/gt/gt0/rc6_residency_ms";
};

TEST_F(Intel, UtilizationFallsFromFdinfoToPartialToTimeAwake) {
  add_card(0, "i915", kIntegratedPci);
  long seconds = 0;
  const auto tick = [&](bool has_client) {
    write(rc6, ++seconds * 400);
    remove("proc/100");
    if (has_client) set_client(100, 3, client("i915", kIntegratedPci, 1, busy_ms("render", seconds * 70)));
    return sample();
  };
  tick(true);
  EXPECT_EQ(shown(tick(true)), "7");
  hide_other_processes();
  const DeviceSample partial = tick(true);
  EXPECT_EQ(shown(partial), "7 partial");
  EXPECT_EQ(shown(partial, Field::awake_percent), "60");
  EXPECT_EQ(shown(tick(false)), "60 estimated");
}

TEST_F(Intel, AKernelBefore519GivesTimeAwakeClocksAndWhoHasTheCardOpen) {
  add_card(0, "i915", kIntegratedPci);
  write("sys/class/drm/card0/gt_act_freq_mhz", 350);
  set_client(100, 3, "pos:\t0\nflags:\t0100002\n");
  write("sys/class/drm/card0/power/rc6_residency_ms", 4'294'967'000);
  sample();
  write("sys/class/drm/card0/power/rc6_residency_ms", 454);  // 750 ms later, past the wrap
  const DeviceSample gpu = sample();
  EXPECT_EQ(shown(gpu), "25 estimated");
  EXPECT_EQ(shown(gpu, Field::clock_mhz), "350");
  EXPECT_EQ(processes_of(gpu), "100: no_data%, not_supported MiB");
}

TEST_F(Intel, CountersThatNeverLeaveZeroAreNotBelieved) {
  add_card(0, "i915", kIntegratedPci);
  set_client(100, 3, client("i915", kIntegratedPci, 1, busy_ms("render", 0)));
  write(rc6, 0);
  sample();
  write(rc6, 100);
  EXPECT_EQ(shown(sample()), "90 estimated");
}

TEST_F(Intel, WithRc6SwitchedOffTimeAwakeMeansNothing) {
  add_card(0, "i915", kIntegratedPci);
  hide_other_processes();
  write(rc6, 0);
  write("sys/class/drm/card0/gt/gt0/rc6_enable", "0\n");
  sample();
  EXPECT_EQ(shown(sample()), "no_data");
}

TEST_F(Intel, TheMediaGtCountsTowardsTimeAwakeAndThrottling) {
  const std::string tile = add_card(0, "xe", kDiscretePci) + "tile0/";
  write(tile + "gt0/freq0/throttle/reason_pl1", 1);
  write(tile + "gt1/freq0/throttle/reason_thermal", 1);
  for (const char* gt : {"gt0", "gt1"}) write(tile + gt + "/gtidle/idle_residency_ms", 5000);
  sample();
  write(tile + "gt0/gtidle/idle_residency_ms", 6000);
  write(tile + "gt1/gtidle/idle_residency_ms", 5200);
  const DeviceSample gpu = sample();
  EXPECT_EQ(shown(gpu, Field::awake_percent), "80");
  EXPECT_EQ(gpu.metrics.number(Field::throttle_reasons), 0x24);
}

TEST_F(Intel, PowerIsTheGrowthOfWhicheverEnergyCounterRuns) {
  const std::string hwmon = add_card(0, "xe", kDiscretePci) + "hwmon/hwmon4/";
  write(hwmon + "energy1_input", 0);
  std::vector<std::string> watts;
  for (const auto& [microjoules, after] :
       {std::pair(5'000'000, 1s), {95'000'000, 2s}, {1'000'000, 1s}, {9'000'000, 300s}}) {
    write(hwmon + "energy2_input", microjoules);
    watts.push_back(shown(sample(after), Field::power_w));
  }
  // Power is unknown after the counter resets, and after a gap so long that the counter may have wrapped.
  EXPECT_EQ(watts, (std::vector<std::string>{"no_data", "45", "no_data", "no_data"}));
}

TEST_F(Intel, VramThatTheDriverWithholdsIsNotZero) {
  add_card(0, "i915", kDiscretePci);
  set_regions(16, 16'225'243'136, 16'225'243'136);
  const DeviceSample gpu = sample();
  EXPECT_NEAR(*gpu.metrics.number(Field::memory_total_mib), 15473.6, 0.05);
  EXPECT_EQ(shown(gpu, Field::memory_used_mib), "no_permission");
  set_client(100, 3, client("i915", kDiscretePci, 1, "drm-resident-local0:\t700 MiB\ndrm-resident-system0:\t9 MiB"));
  EXPECT_EQ(shown(sample(), Field::memory_used_mib), "700 partial");
  set_regions(16, 16'225'243'136, 16'225'243'136 - (900 << 20));
  EXPECT_EQ(shown(sample(), Field::memory_used_mib), "900");
}

TEST_F(Intel, XeReportsUsedVramWhereI915ReportsFree) {
  add_card(0, "xe", kDiscretePci);
  set_regions(8, std::uint64_t{12} << 30, 1 << 30);
  const DeviceSample gpu = sample();
  EXPECT_EQ(shown(gpu, Field::memory_used_mib), "1024");
  EXPECT_EQ(shown(gpu, Field::memory_free_mib), "11264");
}

TEST_F(Intel, ThePmuOutranksFdinfoAndAddsWhatOnlyItKnows) {
  add_card(0, "i915", kIntegratedPci);
  hide_other_processes();
  set_client(100, 3, client("i915", kIntegratedPci, 1, busy_ms("render", 5)));
  for (const auto& [name, config] : {std::pair("rcs0-busy", 0x0),
                                     {"rcs0-wait", 0x1},
                                     {"rcs0-sema", 0x2},
                                     {"vcs0-busy", 0x2000},
                                     {"vcs1-busy", 0x2010},
                                     {"interrupts", 0x100002}}) {
    add_event("i915", 12, name, fmt::format("config={:#x}", config), config);
  }
  write(units + "power/format/event", "config:0-7\n");
  add_event("power", 13, "energy-pkg", "event=0x02", 2);
  write(units + "power/events/energy-pkg.scale", "2.3283064365386962890625e-10\n");
  for (const int controller : {0, 1}) {
    const std::string unit = fmt::format("uncore_imc_free_running_{}", controller);
    write(units + unit + "/format/event", "config:0-7\n");
    write(units + unit + "/format/umask", "config:8-15\n");
    add_event(unit, 20 + controller, "data_read", "event=0xff,umask=0x20", 0x20ff);
    write(units + unit + "/events/data_read.scale", "6.103515625e-5\n");
  }
  sample();
  perf_counts = {{{12, 0x0}, 400'000'000},           {{12, 0x1}, 20'000'000},     {{12, 0x2}, 60'000'000},
                 {{12, 0x2000}, 2'000'000'000},      {{12, 0x2010}, 400'000'000}, {{12, 0x100002}, 900},
                 {{13, 2}, std::uint64_t{30} << 32}, {{20, 0x20ff}, 16'384'000},  {{21, 0x20ff}, 16'384'000}};
  const DeviceSample gpu = sample(2s);
  EXPECT_EQ(shown(gpu), "60");
  EXPECT_EQ(shown(gpu, Field::render_percent), "20");
  EXPECT_EQ(shown(gpu, Field::render_wait_percent), "1");
  EXPECT_EQ(shown(gpu, Field::render_sema_percent), "3");
  EXPECT_EQ(shown(gpu, Field::interrupts_per_s), "450");
  EXPECT_EQ(shown(gpu, Field::package_power_w), "15");
  EXPECT_EQ(shown(gpu, Field::host_memory_read_mib_per_s), "1000");
}

TEST_F(Intel, ARefusedPmuIsNoPermissionAndTheRestGoesOn) {
  add_card(0, "i915", kDiscretePci);
  add_event("i915_0000_03_00.0", 12, "rcs0-busy", "config=0x0", 0);
  add_event("i915_0000_03_00.0", 12, "interrupts", "config=0x100002", 0x100002);
  platform.open_counter = [](const os::PerfEvent&) -> tl::expected<os::PerfCounter, int> {
    return tl::unexpected(EACCES);
  };
  write(rc6, 0);
  sample();
  write(rc6, 1000);
  const DeviceSample gpu = sample();
  EXPECT_EQ(shown(gpu), "0 estimated");
  EXPECT_EQ(shown(gpu, Field::interrupts_per_s), "no_permission");
}

TEST_F(Intel, XesEnginesAreFoundByOpeningTheirCounters) {
  add_card(0, "xe", kDiscretePci);
  const std::string unit = "xe_0000_03_00.0";
  for (const auto& [name, bits] :
       {std::pair("event", "0-11"), {"engine_instance", "12-19"}, {"engine_class", "20-27"}, {"gt", "60-63"}}) {
    write(units + unit + "/format/" + name, fmt::format("config:{}\n", bits));
  }
  add_event(unit, 30, "engine-active-ticks", "event=0x02", 2);
  add_event(unit, 30, "engine-total-ticks", "event=0x03", 3);
  constexpr std::uint64_t kVideo = 0x1000'0000'0020'0000;  // on the second GT
  for (const std::uint64_t config : {kVideo | 2, kVideo | 3, kVideo | 0x1002, kVideo | 0x1003})
    perf_counts[{30, config}] = 0;
  sample();
  for (auto& [key, count] : perf_counts) count = (key.second & 0xfff) == 3 ? 19'200 : 1'920;
  perf_counts[{30, kVideo | 2}] = 17'280;
  const DeviceSample gpu = sample();
  EXPECT_EQ(shown(gpu, Field::render_percent), "10");
  EXPECT_EQ(shown(gpu), "50");
}

}  // namespace
}  // namespace gpuvane
