#pragma once

// What the readers need from the operating system beyond POSIX. os_linux.cc and os_macos.cc each supply all of it.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/error.h"
#include "base/file.h"
#include "host/procfs.h"

namespace gpuvane::os {

// The CPU time that any user's process has had. It costs a tenth of a look at /proc.
std::optional<std::uint64_t> cpu_time_ns(int pid);

// A descriptor that stays with the process even if its pid goes to another, and can be read once it has ended. Only
// Linux 5.3 and later give one. Both set errno if they fail.
Fd pin_process(int pid);
bool signal_pinned(const Fd& pin, int signal);

// "card1" or "renderD128", if `path` leads to a DRM node. A container may know the node by another name.
std::optional<std::string> drm_node_name(int directory, const char* path);

// One counter of the whole machine, as perf_event_open(2) selects it.
struct PerfEvent {
  std::uint32_t type = 0;
  std::uint64_t config = 0;
  int cpu = 0;
};

using PerfCounter = std::function<std::optional<std::uint64_t>()>;

// The error is the errno.
tl::expected<PerfCounter, int> open_perf_counter(const PerfEvent& event);

// These stand in for /proc where there is none, and give nothing on Linux.
std::optional<ProcessStatus> process_status(int pid);
std::optional<double> installed_memory_mib();

// What `ioreg` prints of the accelerators and their clients. Nothing on Linux.
std::optional<std::string> accelerator_registry();

}  // namespace gpuvane::os
