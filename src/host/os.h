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

// Returns the CPU time that a process has used, whoever owns it. This costs a tenth as much as reading /proc.
std::optional<std::uint64_t> cpu_time_ns(int pid);

// pin_process() returns a pidfd: a descriptor that keeps referring to the same process even if its pid is reused, and
// that becomes readable when the process ends. It needs Linux 5.3. Both functions set errno if they fail.
Fd pin_process(int pid);
bool signal_pinned(const Fd& pin, int signal);

// Returns the kernel's name for the DRM node that `path` leads to, such as "card1" or "renderD128". The name is worked
// out from the device number, because a container may have the node under another name.
std::optional<std::string> drm_node_name(int directory, const char* path);

// One counter of the whole machine, as perf_event_open(2) selects it.
struct PerfEvent {
  std::uint32_t type = 0;
  std::uint64_t config = 0;
  int cpu = 0;
};

using PerfCounter = std::function<std::optional<std::uint64_t>()>;

// Fails with the errno.
tl::expected<PerfCounter, int> open_perf_counter(const PerfEvent& event);

// These replace /proc on systems that have none. On Linux they return nothing.
std::optional<ProcessStatus> process_status(int pid);
std::optional<double> installed_memory_mib();

// Returns what macOS's `ioreg` prints about the accelerators and their clients. On Linux it returns nothing.
std::optional<std::string> accelerator_registry();

}  // namespace gpuvane::os
