#include "backends/amd/gpu_metrics.h"
#include "backends/fake_machine.h"

namespace gpuvane {
namespace {

// A gpu_metrics table that reports nothing but these 16-bit words, each at its offset in kgd_pp_interface.h.
std::string metrics_table(int format, int content, std::size_t size, std::initializer_list<std::pair<int, int>> words) {
  std::string table(size, '\xff');
  const auto put = [&](int offset, int word) {
    table[offset] = static_cast<char>(word);
    table[offset + 1] = static_cast<char>(word >> 8);
  };
  put(0, static_cast<int>(size));
  put(2, format | content << 8);
  for (const auto& [offset, word] : words) put(offset, word);
  return table;
}

TEST(GpuMetrics, RenoirGivesHundredthsOfAPercentAndWholeWatts) {
  const Metrics busy = amd::parse_gpu_metrics(metrics_table(2, 2, 128, {{4, 4525}, {28, 6457}, {40, 15}}), 0x1636);
  EXPECT_EQ(shown(busy[Field::utilization_percent]), "64.57");
  EXPECT_EQ(shown(busy[Field::temperature_c]), "45.25");
  EXPECT_EQ(shown(busy[Field::power_w]), "15");
  const std::string slight = metrics_table(2, 2, 128, {{28, 90}});
  EXPECT_EQ(shown(amd::parse_gpu_metrics(slight, 0x1636)[Field::utilization_percent]), "0.9");
  EXPECT_EQ(shown(amd::parse_gpu_metrics(slight, 0x163F)[Field::utilization_percent]), "90");
}

// The expected scale is that of the kernel's yellow_carp_ppt.c, smu_v13_0_4_ppt.c and smu_v13_0_5_ppt.c.
TEST(GpuMetrics, RembrandtPhoenixAndRaphaelGiveHundredthsOfAPercent) {
  for (const unsigned device : {0x1681U, 0x15BFU, 0x164EU}) {
    EXPECT_EQ(amd::parse_gpu_metrics(metrics_table(2, 1, 120, {{30, 50}}), device).number(Field::video_percent), 0.5);
  }
}

TEST(GpuMetrics, TheVersionDecidesTheLayoutAndNotTheSize) {
  EXPECT_EQ(amd::parse_gpu_metrics(metrics_table(1, 3, 120, {{16, 7}, {28, 9}}), 0).number(Field::utilization_percent),
            7);
  EXPECT_EQ(
      amd::parse_gpu_metrics(metrics_table(2, 1, 120, {{16, 7}, {28, 900}}), 0).number(Field::utilization_percent), 9);
  EXPECT_EQ(amd::parse_gpu_metrics(metrics_table(1, 5, 360, {{10, 640}}), 0).number(Field::power_w), 640);
  EXPECT_TRUE(amd::parse_gpu_metrics(metrics_table(1, 9, 120, {{16, 7}}), 0).fields().empty());
}

TEST(GpuMetrics, ATableCutAtAnyLengthGivesOnlyWhatItHolds) {
  const std::string table = metrics_table(1, 3, 120, {{22, 33}});
  for (std::size_t size = 0; size <= table.size(); ++size) {
    const Metrics metrics = amd::parse_gpu_metrics(table.substr(0, size), 0);
    EXPECT_EQ(metrics.fields(), size >= 24 ? FieldSet{Field::power_w} : FieldSet()) << size;
  }
}

TEST(GpuMetrics, TheHotspotsBitCountsOnlyWhenItIsHot) {
  const auto reasons = [](int hotspot_c, int power_bits) {
    const auto table = metrics_table(1, 3, 120, {{6, hotspot_c}, {112, power_bits}, {114, 0}, {116, 0x10}, {118, 0}});
    return amd::parse_gpu_metrics(table, 0).number(Field::throttle_reasons);
  };
  EXPECT_EQ(reasons(54, 0), 0);
  EXPECT_EQ(reasons(108, 1), 0x24);
}

class Amd : public FakeMachine {
 protected:
  void add_node(int number, int gpu_id, int location, std::uint64_t unique_id = 0) const {
    const std::string node = fmt::format("{}topology/nodes/{}/", kfd, number);
    write(node + "gpu_id", gpu_id);
    write(node + "properties",
          fmt::format("simd_count 152\nsimd_per_cu 4\nlocation_id {}\ndomain 0\nunique_id {}\n", location, unique_id));
    write(node + "mem_banks/0/properties", "heap_type 1\nsize_in_bytes 25769803776\n");
  }

  void set_rocm_memory(int pid, int gpu_id, long mib) const {
    write(fmt::format("{}proc/{}/vram_{}", kfd, pid, gpu_id), mib << 20);
  }

  const std::string kfd = "sys/class/kfd/kfd/";
};

TEST_F(Amd, ARavenThatAlwaysSays100IsMeasuredByItsClients) {
  write(add_card(0, "amdgpu", kDiscretePci, "1002:15D8") + "gpu_busy_percent", "100\n");
  EXPECT_EQ(shown(sample()), "0");
  set_client(100, 3, client("amdgpu", kDiscretePci, 1, busy_ms("gfx", 5000)));
  sample();
  EXPECT_EQ(shown(sample()), "0");
  set_client(100, 3, client("amdgpu", kDiscretePci, 1, busy_ms("gfx", 5950)));
  EXPECT_EQ(shown(sample()), "100");
  remove("proc/100");
  hide_other_processes();
  EXPECT_EQ(shown(sample()), "100 estimated");
}

TEST_F(Amd, AFullLoadFromRocmIsBelievedThoughFdinfoIsFlat) {
  const std::string device = add_card(0, "amdgpu", kDiscretePci, "1002:1586");
  write(device + "gpu_busy_percent", "100\n");
  write(device + "hwmon/hwmon2/in1_label", "vddnb\n");
  add_node(1, 111, 0x300);
  set_client(100, 3, client("amdgpu", kDiscretePci, 1, busy_ms("gfx", 5000)));
  sample();
  EXPECT_EQ(shown(sample()), "100 estimated");
  set_rocm_memory(100, 111, 4000);
  EXPECT_EQ(shown(sample()), "100");
}

TEST_F(Amd, KfdShowsEveryUsersJobsOnTheCardsThatTheyUse) {
  add_card(0, "amdgpu", kDiscretePci);
  add_card(1, "amdgpu", "0000:c1:00.0");
  add_node(0, 0, 0);
  add_node(1, 222, 49408);
  add_node(2, 111, 0x300, 0x1234abcd);
  set_client(100, 3, client("amdgpu", kDiscretePci, 1, "drm-resident-vram:\t900 MiB"));
  set_rocm_memory(100, 111, 1000);
  set_rocm_memory(100, 222, 0);
  set_rocm_memory(200, 111, 50);
  write(kfd + "proc/200/stats_111/cu_occupancy", 19);
  write(kfd + "proc/300/queues/0/gpuid", 222);
  EXPECT_EQ(processes_of(sample()), "100: not_supported%, 1000 MiB; 200: 50 estimated%, 50 MiB");
  EXPECT_EQ(processes_of(sample(0s, 1)), "300: not_supported%, 0 MiB");
  EXPECT_EQ(devices[0].device.uuid, "GPU-000000001234abcd");
  EXPECT_EQ(devices[0].device.runtime, (RuntimeIdentity{.numbers = {1}, .takes_uuid = true}));
  EXPECT_EQ(devices[1].device.runtime, (RuntimeIdentity{.numbers = {0}}));
}

TEST_F(Amd, InAContainerAJobIsNotListedUnderBothItsPids) {
  add_card(0, "amdgpu", kDiscretePci);
  add_node(1, 111, 0x300);
  hide_other_processes();
  set_client(17, 3, client("amdgpu", kDiscretePci, 1, "drm-resident-vram:\t8010 MiB"));
  set_rocm_memory(52'000, 111, 8000);
  set_rocm_memory(53'000, 111, 2000);
  EXPECT_EQ(processes_of(sample()), "17: not_supported%, 8010 MiB; 53000: not_supported%, 2000 MiB");
}

TEST_F(Amd, AnMi300sPartitionsArePartsOfOneDevice) {
  const std::string device = add_card(0, "amdgpu", kDiscretePci, "1002:74A1");
  write(device + "current_compute_partition", "DPX\n");
  write(device + "current_memory_partition", "NPS1\n");
  write(device + "hwmon/hwmon0/temp2_label", "junction\n");
  write(device + "hwmon/hwmon0/temp2_input", "61000\n");
  write("sys/class/drm/card1/device/uevent", "MODALIAS=platform:amdgpu_xcp_0\n");
  write("sys/class/drm/card1/device/drm/renderD129/dev", "");
  add_node(1, 111, 0x300, 5);
  add_node(2, 112, 0x301, 5);
  set_rocm_memory(100, 112, 3000);
  set_client(200, 3, client("amdgpu", kDiscretePci, 1, "drm-resident-vram:\t1 MiB"), "renderD129");
  const DeviceSample gpu = sample();
  ASSERT_EQ(devices.size(), 1);
  EXPECT_EQ(devices[0].device.runtime, (RuntimeIdentity{.numbers = {0, 1}}));
  EXPECT_EQ(shown(gpu, Field::temperature_c), "61");
  ASSERT_EQ(gpu.instances.size(), 2);
  EXPECT_EQ(gpu.instances[1].profile, "DPX/NPS1");
  EXPECT_EQ(shown(gpu.instances[0].metrics[Field::memory_used_mib]), "0");
  EXPECT_EQ(shown(gpu.instances[1].metrics[Field::memory_used_mib]), "3000");
  EXPECT_EQ(shown(gpu.instances[1].metrics[Field::memory_total_mib]), "24576");
  ASSERT_EQ(gpu.processes.size(), 2);
  EXPECT_EQ(gpu.processes[0].instance, gpu.instances[1].uuid);
}

}  // namespace
}  // namespace gpuvane
