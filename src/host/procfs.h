#pragma once

// Readers for /proc, as proc(5) describes it. A process can exit at any moment, so every read may give nothing.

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
  std::string name;  // at most 15 bytes, and not yet printable
  int thread_group = 0;
  int parent = 0;
  unsigned uid = 0;
};

struct ProcessStat {
  char state = '?';
  int parent = 0;
  double cpu_ticks = 0;  // with those of the children that it has waited for
  std::uint64_t start_ticks = 0;
  double resident_pages = 0;
};

struct HostMemory {
  double total_mib = 0;
  double available_mib = 0;  // counts the cache that the kernel would give up
};

// Summed over all CPUs, since boot.
struct CpuTicks {
  double all = 0;
  double busy = 0;
  double io_wait = 0;
};

std::optional<CpuTicks> parse_cpu_ticks(std::string_view stat);
std::optional<ProcessStatus> parse_status(std::string_view text);
std::optional<ProcessStat> parse_stat(std::string_view text);
std::optional<HostMemory> parse_meminfo(std::string_view text);

// Of a process of this machine, from its start time in /proc.
Duration process_age(std::uint64_t start_ticks);

class ProcFs {
 public:
  // `root` stands in for "/".
  explicit ProcFs(std::string root) : root_(std::move(root)) {}

  std::optional<ProcessStatus> status(int pid) const;
  std::optional<ProcessStat> stat(int pid) const;
  std::optional<std::uint64_t> start_ticks(int pid) const;
  Confinement confinement(int pid) const;

  // Arguments joined by spaces; empty for a kernel thread or a zombie. Blocks while the process is stuck in a driver.
  std::string command_line(int pid) const;

  // Whether the process has a file open whose path starts with one of `prefixes`; nothing if we may not look.
  std::optional<bool> holds_open(int pid, std::span<const std::string_view> prefixes) const;

  std::vector<int> pids() const;

  // The process and those above it, nearest first. It ends early where /proc hides one.
  std::vector<int> ancestry(int pid) const;

  // Every process below `pid`, at about this moment.
  std::vector<int> descendants(int pid) const;

  // Whether our pids differ from the host's, as in a container.
  bool in_nested_pid_namespace() const;

  std::optional<HostMemory> memory() const;
  std::optional<CpuTicks> cpu_ticks() const;

 private:
  std::optional<std::string> read(int pid, std::string_view file, std::size_t limit) const;

  std::string root_;
};

}  // namespace gpuvane
