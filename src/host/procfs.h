#pragma once

// The host layer reads what the operating system knows about processes and about the machine, apart from its GPUs. This
// header reads /proc, whose files proc(5) describes.
//
// The parse_* functions take text and do no I/O, so they can be tested and fuzzed alone. ProcFs reads the files under a
// root that it is given, so that a test or a saved capture can stand in for the real machine. A process can exit at any
// moment, and /proc may hide other users' processes, so any read may return nothing, and that is not an error.
//
// ProcessIdentifier and LoadMeter build on ProcFs. Calls that differ between Linux and macOS are in host/os.h.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "host/cgroup.h"

namespace gpuvane {

struct ProcessStatus {
  std::string name;  // at most 15 bytes; it has not been through printable()
  int thread_group = 0;
  int parent = 0;
  unsigned uid = 0;
};

struct ProcessStat {
  char state = '?';
  int parent = 0;
  double cpu_ticks = 0;  // includes the time of the children that the process has waited for
  std::uint64_t start_ticks = 0;
  double resident_pages = 0;
  std::string name;  // as in ProcessStatus
  double own_cpu_ticks = 0;
  double own_kernel_ticks = 0;
  double page_faults = 0;
  int threads = 0;
};

struct ProcessRank {
  int number = 0;
  bool is_of_task = false;  // Slurm and MPI number whatever they start, which may be a shell or a launcher

  friend bool operator==(const ProcessRank&, const ProcessRank&) = default;
};

struct HostMemory {
  double total_mib = 0;
  double available_mib = 0;  // counts the cache that the kernel would give up
};

// CPU time since boot, summed over all CPUs.
struct CpuTicks {
  double all = 0;
  double busy = 0;
  double io_wait = 0;
};

std::optional<CpuTicks> parse_cpu_ticks(std::string_view stat);
std::optional<ProcessStatus> parse_status(std::string_view text);
std::optional<ProcessStat> parse_stat(std::string_view text);
std::optional<HostMemory> parse_meminfo(std::string_view text);

// From smaps_rollup, without cached files. Before Linux 5.3 they are not told apart, and the figure is only capped at
// the process's anonymous memory.
std::optional<double> parse_proportional_mib(std::string_view rollup);

// From environ: RANK, or else the number of the MPI or Slurm task, or else LOCAL_RANK.
std::optional<ProcessRank> parse_rank(std::string_view environment);

// Parses a list such as "0-3,8".
std::vector<int> parse_cpu_list(std::string_view list);

// Returns how long ago a process of this machine started, given its start time from /proc.
Duration process_age(std::uint64_t start_ticks);

class ProcFs {
 public:
  // `root` stands in for "/".
  explicit ProcFs(std::string root) : root_(std::move(root)) {}

  std::optional<ProcessStatus> status(int pid) const;
  std::optional<ProcessStat> stat(int pid) const;
  std::optional<std::uint64_t> start_ticks(int pid) const;
  Confinement confinement(int pid) const;

  // Returns the arguments joined by spaces, or "" for a kernel thread or a zombie. The read blocks for as long as the
  // process is stuck in a driver.
  std::string command_line(int pid) const;

  // These two can block like command_line(). The second takes the kernel about 20 ms for each GiB.
  std::optional<ProcessRank> rank(int pid) const;
  std::optional<double> proportional_mib(int pid) const;

  // Returns the CPUs on which the process's main thread may run.
  std::vector<int> allowed_cpus(int pid) const;

  // Says whether the process has a file open whose path starts with one of `prefixes`. Returns nothing if we may not
  // inspect its descriptors.
  std::optional<bool> holds_open(int pid, std::span<const std::string_view> prefixes) const;

  std::vector<int> pids() const;

  // Returns the pid that was last given to a process or thread. While it stays the same, none has started.
  std::optional<int> newest_pid() const;

  // Returns the process and then its ancestors, nearest first. The list ends early at a process that /proc hides.
  std::vector<int> ancestry(int pid) const;

  // Returns every descendant of `pid`. Processes that start or end during the call may be missed.
  std::vector<int> descendants(int pid) const;

  // Whether our pids differ from the host's, as in a container.
  bool in_nested_pid_namespace() const;

  std::optional<HostMemory> memory() const;
  std::optional<CpuTicks> cpu_ticks() const;
  std::optional<double> oom_kills() const;  // since boot

 private:
  std::optional<std::string> read(int pid, std::string_view file, std::size_t limit) const;

  std::string root_;
};

}  // namespace gpuvane
