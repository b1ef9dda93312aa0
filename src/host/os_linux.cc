#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>
#include <memory>

#include "base/file.h"
#include "host/os.h"

namespace gpuvane::os {

std::optional<std::uint64_t> cpu_time_ns(int pid) {
  // This builds the clock id that clock_getcpuclockid() would return, and saves the system call with which that
  // function checks the pid.
  constexpr unsigned kSchedulerClock = 2;
  const auto clock = static_cast<clockid_t>(~static_cast<unsigned>(pid) << 3 | kSchedulerClock);
  timespec time{};
  if (clock_gettime(clock, &time) != 0) return std::nullopt;
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

// Old headers lack the numbers of these two system calls. The numbers are the same on every architecture.
Fd pin_process(int pid) {
  constexpr long kPidfdOpen = 434;
  return Fd(static_cast<int>(syscall(kPidfdOpen, pid, 0)));
}

bool signal_pinned(const Fd& pin, int signal) {
  constexpr long kPidfdSendSignal = 424;
  return syscall(kPidfdSendSignal, pin.get(), signal, nullptr, 0) == 0;
}

std::optional<std::string> drm_node_name(int directory, const char* path) {
  constexpr unsigned kDrmMajor = 226;
  struct stat node{};
  if (fstatat(directory, path, &node, 0) != 0 || !S_ISCHR(node.st_mode) || major(node.st_rdev) != kDrmMajor) {
    return std::nullopt;
  }
  // Card nodes have the numbers below 128 and render nodes those up to 191. From 192 on, a number can be either kind.
  const unsigned number = minor(node.st_rdev);
  if (number >= 192) return std::nullopt;
  return fmt::format("{}{}", number >= 128 ? "renderD" : "card", number);
}

tl::expected<PerfCounter, int> open_perf_counter(const PerfEvent& event) {
  constexpr unsigned long kCloseOnExec = 8;  // PERF_FLAG_FD_CLOEXEC, which old headers lack
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = event.type;
  attributes.config = event.config;
  const long opened = syscall(SYS_perf_event_open, &attributes, /*pid=*/-1, event.cpu, /*group=*/-1, kCloseOnExec);
  if (opened < 0) return tl::unexpected(errno);
  return [file = std::make_shared<Fd>(static_cast<int>(opened))]() -> std::optional<std::uint64_t> {
    std::uint64_t count = 0;
    if (read(file->get(), &count, sizeof count) != sizeof count) return std::nullopt;
    return count;
  };
}

std::optional<ProcessStatus> process_status(int /*pid*/) { return std::nullopt; }

std::optional<double> installed_memory_mib() { return std::nullopt; }

std::optional<std::string> accelerator_registry() { return std::nullopt; }

}  // namespace gpuvane::os
