#include <cstdlib>
#include <filesystem>
#include <fstream>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "host/control_groups.h"
#include "host/process_meter.h"

namespace gpuvane {
namespace {

using namespace std::string_view_literals;

class JobFiles : public testing::Test {
 protected:
  JobFiles() { EXPECT_NE(mkdtemp(root.data()), nullptr); }
  ~JobFiles() override { std::filesystem::remove_all(root); }

  void write(const std::string& path, std::string_view text) const {
    std::filesystem::create_directories(std::filesystem::path(root + path).parent_path());
    std::ofstream(root + path) << text;
  }

  void write_stat(char state, int start_ticks = 555) const {
    write("/proc/7/stat",
          fmt::format("7 (python) {} 1 7 7 0 -1 0 40 0 2 0 250 50 9 9 20 0 3 0 {} 1000 0\n", state, start_ticks));
  }

  std::string root = testing::TempDir() + "gpuvane-XXXXXX";
};

TEST_F(JobFiles, AProcessHasItsTimesItsWaitAndItsIo) {
  write_stat('S');
  write("/proc/7/schedstat", "1500000000 250000000 77\n");
  write("/proc/7/wchan", "do_poll.constprop.0");
  write("/proc/7/io", "rchar: 3145728\nwchar: 1048576\nsyscr: 1\nsyscw: 1\nread_bytes: 2097152\nwrite_bytes: 0\n");
  ProcessMeter meter(root, 7, /*keeps_files_open=*/true);
  ASSERT_TRUE(meter.read());
  EXPECT_EQ(meter.activity(), Activity::poll);
  for (const auto& [field, number] : {std::pair(Field::cpu_s, 3.0),
                                      {Field::running_s, 1.5},
                                      {Field::queued_s, 0.25},
                                      {Field::read_mib, 3},
                                      {Field::written_mib, 1},
                                      {Field::disk_read_mib, 2}}) {
    EXPECT_EQ(meter.metrics().number(field), number) << info(field).name;
  }
}

TEST_F(JobFiles, TheResidentSizeHasSharedMemoryButNoCachedFiles) {
  write_stat('R');
  write("/proc/7/status", "VmRSS:\t  13312 kB\nRssAnon:\t   2048 kB\nRssFile:\t  10240 kB\nRssShmem:\t   1024 kB\n");
  ProcessMeter meter(root, 7, /*keeps_files_open=*/true);
  ASSERT_TRUE(meter.read());
  EXPECT_EQ(meter.metrics().number(Field::resident_mib), 3);
}

TEST_F(JobFiles, AParentIsNotChargedWithTheReadsOfAChildThatItHasWaitedFor) {
  const auto read_after = [&](ProcessMeter& meter, int mib) {
    write("/proc/7/io", fmt::format("rchar: {}\n", mib << 20));
    EXPECT_TRUE(meter.read());
    return meter.metrics().number(Field::read_mib);
  };
  write_stat('R');
  ProcessMeter child(root, 7, /*keeps_files_open=*/false);
  ProcessMeter parent(root, 7, /*keeps_files_open=*/false);
  read_after(child, 100);
  read_after(parent, 5);
  parent.expect_to_inherit(child);
  EXPECT_EQ(read_after(parent, 6), 6);
  EXPECT_EQ(read_after(parent, 107), 7);
}

TEST_F(JobFiles, WhatProcLacksIsUnknownAndAReusedPidIsAnotherProcess) {
  write_stat('S');
  write("/proc/7/wchan", "0");
  ProcessMeter meter(root, 7, /*keeps_files_open=*/false);
  ASSERT_TRUE(meter.read());
  EXPECT_EQ(meter.activity(), Activity::waiting);
  EXPECT_EQ(meter.metrics()[Field::queued_s].status(), Status::not_supported);
  EXPECT_EQ(meter.metrics()[Field::read_mib].status(), Status::not_supported);
  write_stat('D');
  ASSERT_TRUE(meter.read());
  EXPECT_EQ(meter.activity(), Activity::disk);
  write_stat('S', 999);
  EXPECT_FALSE(meter.read());
}

TEST_F(JobFiles, Version2HasTheLimitsOfEveryAncestor) {
  write("/proc/7/cgroup", "0::/pod/job\n");
  write("/sys/fs/cgroup/pod/cpu.max", "150000 100000\n");
  write("/sys/fs/cgroup/pod/cpu.stat", "usage_usec 9\nnr_throttled 3\nthrottled_usec 2500000\n");
  write("/sys/fs/cgroup/pod/memory.max", "1073741824\n");
  write("/sys/fs/cgroup/pod/memory.current", "1048576000\n");
  write("/sys/fs/cgroup/pod/memory.stat", "anon 1\ninactive_file 314572800\nactive_file 104857600\n");
  write("/sys/fs/cgroup/pod/job/cpu.max", "max 100000\n");
  write("/sys/fs/cgroup/pod/job/memory.max", "max\n");
  write("/sys/fs/cgroup/pod/job/memory.events", "oom 5\noom_kill 2\noom_group_kill 0\n");
  const ControlGroups groups(root, "7");
  ASSERT_EQ(groups.quotas().size(), 1);
  EXPECT_EQ(groups.quotas()[0].cores, 1.5);
  EXPECT_DOUBLE_EQ(groups.quotas()[0].throttled_seconds().value(), 2.5);
  ASSERT_EQ(groups.memory_limits().size(), 1);
  EXPECT_EQ(groups.memory_limits()[0].mib, 1024);
  EXPECT_EQ(groups.memory_limits()[0].unreclaimable_mib(), 600);
  EXPECT_EQ(groups.oom_kills(), 2);
}

TEST_F(JobFiles, Version1HasOtherNamesAndUnits) {
  write("/proc/7/cgroup", "4:memory:/job\n1:cpu,cpuacct:/job\n0::/\n");
  write("/sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "50000\n");
  write("/sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "100000\n");
  write("/sys/fs/cgroup/cpu/job/cpu.stat", "nr_periods 9\nthrottled_time 4000000000\n");
  write("/sys/fs/cgroup/memory/job/memory.limit_in_bytes", "9223372036854771712\n");
  write("/sys/fs/cgroup/memory/job/memory.oom_control", "oom_kill_disable 0\nunder_oom 0\noom_kill 1\n");
  const ControlGroups groups(root, "7");
  EXPECT_EQ(groups.quotas().at(0).cores, 0.5);
  EXPECT_DOUBLE_EQ(groups.quotas().at(0).throttled_seconds().value(), 4);
  EXPECT_TRUE(groups.memory_limits().empty());
  EXPECT_EQ(groups.oom_kills(), 1);
}

TEST(ProportionalMemory, LeavesOutCachedFilesAndCountsSwap) {
  EXPECT_EQ(
      parse_proportional_mib("Rss: 9000 kB\nPss: 5120 kB\nPss_Anon: 3072 kB\nPss_File: 2048 kB\nSwapPss: 1024 kB\n"),
      4);
  EXPECT_EQ(parse_proportional_mib("Rss: 9000 kB\nPss: 5120 kB\n"), 5);
  EXPECT_EQ(parse_proportional_mib("Pss: 5120 kB\nAnonymous: 2048 kB\nSwapPss: 1024 kB\n"), 3);
  EXPECT_EQ(parse_proportional_mib("Pss: 5120 kB\nAnonymous: 8192 kB\n"), 5);
  EXPECT_EQ(parse_proportional_mib(""), std::nullopt);
}

TEST(Rank, IsTheGlobalOneIfThereIsOne) {
  EXPECT_EQ(parse_rank("GROUP_RANK=1\0LOCAL_RANK=2\0RANK=10\0"sv), ProcessRank{10});
  EXPECT_EQ(parse_rank("LOCAL_RANK=2\0RANK=first\0"sv), ProcessRank{2});
  EXPECT_EQ(parse_rank("LOCAL_RANK=-1\0NOTE=RANK=3\0"sv), std::nullopt);
}

TEST(Rank, OfATaskComesBeforeTheLocalOne) {
  const ProcessRank fifth_task{5, /*is_of_task=*/true};
  EXPECT_EQ(parse_rank("LOCAL_RANK=1\0SLURM_PROCID=5\0SLURM_STEP_NUM_TASKS=8\0"sv), fifth_task);
  EXPECT_EQ(parse_rank("LOCAL_RANK=1\0PMI_RANK=5\0"sv), fifth_task);
  EXPECT_EQ(parse_rank("OMPI_COMM_WORLD_RANK=5\0SLURM_PROCID=1\0SLURM_STEP_NUM_TASKS=2\0"sv), fifth_task);
  EXPECT_EQ(parse_rank("RANK=9\0SLURM_PROCID=1\0SLURM_STEP_NUM_TASKS=2\0"sv), ProcessRank{9});
  EXPECT_EQ(parse_rank("LOCAL_RANK=1\0SLURM_PROCID=0\0SLURM_STEP_NUM_TASKS=1\0"sv), ProcessRank{1});
  EXPECT_EQ(parse_rank("SLURM_PROCID=0\0"sv), std::nullopt);
}

TEST(CpuList, HasRangesAndRefusesAbsurdOnes) {
  EXPECT_THAT(parse_cpu_list("0-2,8"), testing::ElementsAre(0, 1, 2, 8));
  EXPECT_THAT(parse_cpu_list("0-2000000000"), testing::IsEmpty());
  EXPECT_THAT(parse_cpu_list(""), testing::IsEmpty());
}

}  // namespace
}  // namespace gpuvane
