#include <cstdlib>
#include <filesystem>
#include <fstream>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "host/load_meter.h"
#include "host/process_identifier.h"

namespace gpuvane {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

const std::string container_id = "0123456789ab" + std::string(52, 'c');

TEST(Cgroup, FindsTheContainerUnderEachRuntimesLayout) {
  for (const std::string& path : {"/docker/" + container_id, "/system.slice/docker-" + container_id + ".scope",
                                  "/kubepods.slice/kubepods-pod1_2.slice/cri-containerd-" + container_id + ".scope",
                                  "/user.slice/libpod-" + container_id + ".scope/container"}) {
    EXPECT_EQ(parse_cgroup("0::" + path + "\n").container, "0123456789ab") << path;
  }
  EXPECT_EQ(parse_cgroup("0::/lxc.payload.alice/init.scope\n").container, "alice");
  EXPECT_EQ(parse_cgroup("0::/user.slice/user-1000.slice/session-4.scope\n").container, "");
}

TEST(Cgroup, FindsTheSlurmJobInBothVersions) {
  EXPECT_EQ(parse_cgroup("0::/system.slice/slurmstepd.scope/job_812/step_0/user/task_0\n").slurm_job, "812");
  EXPECT_EQ(parse_cgroup("5:cpu:/\n4:memory:/slurm/uid_1000/job_77/step_batch\n").slurm_job, "77");
  EXPECT_EQ(parse_cgroup("0::/ci/job_5\n").slurm_job, "");
}

TEST(Stat, ANameCannotShiftTheFields) {
  const auto stat = parse_stat("7 (a) S 1 (b) T 4 7 7 0 -1 4194304 1 0 0 0 2 3 10 20 20 0 1 0 98765 1000 11\n").value();
  EXPECT_EQ(stat.state, 'T');
  EXPECT_EQ(stat.parent, 4);
  EXPECT_EQ(stat.cpu_ticks, 35);
  EXPECT_EQ(stat.start_ticks, 98765);
  EXPECT_EQ(stat.resident_pages, 11);
  EXPECT_FALSE(parse_stat("7 (cut) S 1"));
}

// A tree that stands in for "/".
class FakeRoot : public ::testing::Test {
 protected:
  FakeRoot() { EXPECT_NE(mkdtemp(root.data()), nullptr); }
  ~FakeRoot() override { fs::remove_all(root); }

  void write(const std::string& path, const std::string& content) const {
    fs::create_directories(fs::path(root + path).parent_path());
    std::ofstream(root + path) << content;
  }

  void link(const std::string& path, const std::string& target) const {
    fs::create_directories(fs::path(root + path).parent_path());
    fs::create_symlink(target, root + path);
  }

  void add_process(int pid, int parent, int start = 500, const std::string& name = "python") const {
    write(fmt::format("/proc/{}/status", pid),
          fmt::format("Name:\t{}\nTgid:\t{}\nPPid:\t{}\nUid:\t54321\t0\t0\t0\n", name, pid, parent));
    write(fmt::format("/proc/{}/stat", pid),
          fmt::format("{} (x) S {} 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 {} 0\n", pid, parent, start));
  }

  std::string root = (fs::temp_directory_path() / "gpuvane-test-XXXXXX").string();
};

TEST_F(FakeRoot, IdentifiesAProcess) {
  add_process(10, 1, 500, "tritonserver-wi");
  write("/proc/10/cmdline", "/opt/bin/tritonserver-with-a-long-name\0--say\0\x1b[2J\0"s);
  write("/proc/10/cgroup", "0::/slurm/job_3/docker-" + container_id + ".scope\n");
  EXPECT_EQ(ProcessIdentifier(root, std::nullopt).identify(10),
            (ProcessIdentity{"54321", "tritonserver-with-a-long-name",
                             "/opt/bin/tritonserver-with-a-long-name --say �[2J", "0123456789ab", "3"}));
  EXPECT_EQ(ProcessIdentifier(root, std::nullopt).identify(11), std::nullopt);
}

// The path is the example of cgroup.conf(5), and the title is slurmstepd.c's.
TEST_F(FakeRoot, ASlurmJobWhoseCgroupHasNoNumberIsNamedByItsStepDaemon) {
  write("/proc/20/status", "Name:\tslurmstepd\nPPid:\t1\nUid:\t0\n");
  write("/proc/20/cmdline", "slurmstepd: [123.batch]\0\0"s);
  add_process(21, 20);
  write("/proc/21/cmdline", "slurmstepd: [666.0]");  // not root's
  add_process(22, 21);
  add_process(23, 1);  // an orphan
  for (const char* const path : {"/proc/22/cgroup", "/proc/23/cgroup"}) {
    write(path, "0::/system.slice/slurmstepd.scope/sEKNKTV3WPV500/step_batch/user/task_0\n");
  }
  ProcessIdentifier identifier(root, std::nullopt);
  EXPECT_EQ(identifier.identify(22)->slurm_job, "123");
  EXPECT_EQ(identifier.identify(23)->slurm_job, "sEKNKTV3WPV500");
}

TEST_F(FakeRoot, TellsTheCommandsTreeFromOtherProcesses) {
  add_process(100, 1, 400);   // the supervisor
  add_process(98, 100, 450);  // the monitor
  add_process(101, 100);      // the command
  add_process(102, 101);
  add_process(103, 102);
  add_process(104, 100, 600);  // orphaned by the command
  add_process(99, 100, 300);   // inherited from the shell that became the supervisor
  add_process(105, 99, 700);
  add_process(106, 1, 700);
  ProcessIdentifier identifier(root, CommandTree{.supervisor = 100, .monitor = 98});
  for (const int pid : {101, 102, 103, 104}) EXPECT_TRUE(identifier.identify(pid)->of_command) << pid;
  for (const int pid : {98, 99, 100, 105, 106}) EXPECT_FALSE(identifier.identify(pid)->of_command) << pid;
}

TEST_F(FakeRoot, InAContainerAHostPidIsNotTakenForALocalProcess) {
  write("/dev/nvidiactl", "");
  link("/proc/self/ns/pid", "pid:[4026532999]");
  add_process(10, 1);
  link("/proc/10/fd/3", "/dev/nvidia0");
  add_process(11, 1);
  link("/proc/11/fd/0", "/dev/null");
  add_process(12, 1);  // its descriptors cannot be read
  add_process(1, 0);   // nor can these, but 1 is the pid of everything under gVisor
  write("/proc/13/status", "Name:\tthread\nTgid:\t10\nPPid:\t1\nUid:\t0\n");

  ProcessIdentifier identifier(root, std::nullopt);
  EXPECT_TRUE(identifier.identify(10));
  EXPECT_FALSE(identifier.identify(11));
  EXPECT_TRUE(identifier.identify(12));
  EXPECT_FALSE(identifier.identify(13));
  EXPECT_FALSE(identifier.identify(1));
}

TEST_F(FakeRoot, HostLoadIsTheMeanSinceTheLastReading) {
  write("/proc/meminfo", "MemTotal:  8388608 kB\nMemFree:  1024 kB\nMemAvailable:  6291456 kB\n");
  write("/proc/stat", "cpu  100 0 50 800 50 0 0 0 40 0\ncpu0 1 1 1 1 1 1 1 1 1 1\n");
  LoadMeter meter(root);
  EXPECT_EQ(meter.read(SteadyTime(1s)).number(Field::utilization_percent), std::nullopt);

  write("/proc/stat", "cpu  160 0 70 900 70 0 0 0 90 0\n");
  const Metrics load = meter.read(SteadyTime(2s));
  EXPECT_EQ(load.number(Field::utilization_percent), 40);
  EXPECT_EQ(load.number(Field::io_wait_percent), 10);
  EXPECT_EQ(load.number(Field::memory_used_mib), 2048);
}

}  // namespace
}  // namespace gpuvane
