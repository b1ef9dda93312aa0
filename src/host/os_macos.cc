#include "host/os.h"

#include <libproc.h>
#include <sys/sysctl.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "base/units.h"

namespace gpuvane::os {

std::optional<std::uint64_t> cpu_time_ns(int /*pid*/) { return std::nullopt; }

Fd pin_process(int /*pid*/) { return {}; }

bool signal_pinned(const Fd& /*pin*/, int /*signal*/) { return false; }

std::optional<std::string> drm_node_name(int /*directory*/, const char* /*path*/) { return std::nullopt; }

tl::expected<PerfCounter, int> open_perf_counter(const PerfEvent& /*event*/) { return tl::unexpected(ENOSYS); }

std::optional<ProcessStatus> process_status(int pid) {
  // Any user may ask for the short form of a process's information, unlike the long form.
  proc_bsdshortinfo process{};
  if (proc_pidinfo(pid, PROC_PIDT_SHORTBSDINFO, 0, &process, sizeof process) != sizeof process) return std::nullopt;
  return ProcessStatus{.name = std::string(process.pbsi_comm, strnlen(process.pbsi_comm, sizeof process.pbsi_comm)),
                       .parent = static_cast<int>(process.pbsi_ppid),
                       .uid = process.pbsi_uid};
}

std::optional<double> installed_memory_mib() {
  std::uint64_t bytes = 0;
  std::size_t size = sizeof bytes;
  if (sysctlbyname("hw.memsize", &bytes, &size, nullptr, 0) != 0) return std::nullopt;
  return static_cast<double>(bytes) / kBytesPerMib;
}

std::optional<std::string> accelerator_registry() {
  FILE* const output = popen("/usr/sbin/ioreg -r -l -w 0 -c IOAccelerator", "r");
  if (output == nullptr) return std::nullopt;
  std::string text;
  std::array<char, 16'384> buffer;
  while (const std::size_t count = std::fread(buffer.data(), 1, buffer.size(), output)) {
    text.append(buffer.data(), count);
  }
  pclose(output);
  return text;
}

}  // namespace gpuvane::os
