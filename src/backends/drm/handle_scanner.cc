#include "backends/drm/handle_scanner.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ctime>

#include "base/units.h"
#include "host/directory.h"
#include "host/os.h"

namespace gpuvane::drm {
namespace {

// This is well under a second, so that a monitor with a period of one second scans at every tick, even after a late
// one.
constexpr Duration kScanPeriod = 700ms;

// A process is skipped for this long for each descriptor that it has. So a server with 50,000 sockets is inspected
// every 25 s, while a process with up to 1,400 descriptors can be inspected at every scan.
constexpr Duration kSkipPerDescriptor = 500us;

bool is_refusal(int error) { return error == EACCES || error == EPERM; }

}  // namespace

HandleScanner::HandleScanner(const Platform& platform) : root_(platform.root), clock_(*platform.clock) {
  const std::string self = read_link((root_ + "/proc/self").c_str());
  kind_ = self == std::to_string(getpid()) ? ProcKind::ours : self.empty() ? ProcKind::saved : ProcKind::foreign;
}

std::shared_ptr<const NodeHandles> HandleScanner::handles() {
  const std::lock_guard lock(mutex_);
  if (const SteadyTime now = clock_.steady(); !latest_ || now >= due_) {
    latest_ = std::make_shared<const NodeHandles>(scan_all(now));
    due_ = now + kScanPeriod;
  }
  return latest_;
}

NodeHandles HandleScanner::scan_all(SteadyTime now) {
  Directory proc(root_ + "/proc");
  if (!proc) return {};
  ++scans_;
  NodeHandles found;
  bool some_are_hidden = ProcFs(root_).in_nested_pid_namespace();
  while (const char* name = proc.next()) {
    const auto pid = parse_integer<int>(name);
    if (!pid) continue;
    ScannedProcess& seen = processes_[*pid];
    seen.last_scan = scans_;
    if (now >= seen.skip_until) {
      const auto stamp = activity_stamp(proc.fd(), *pid);
      if (!stamp || stamp != seen.stamp) scan_process(proc.fd(), *pid, now, seen);
      seen.stamp = stamp;
    }
    some_are_hidden |= seen.is_hidden;
    found.all.insert(found.all.end(), seen.handles.begin(), seen.handles.end());
  }
  std::erase_if(processes_, [&](const auto& process) { return process.second.last_scan != scans_; });
  // If pid 1 is missing, /proc is mounted with hidepid and does not list other users' processes at all.
  some_are_hidden |= kind_ != ProcKind::saved && !processes_.contains(1);
  found.coverage = some_are_hidden ? Status::partial : Status::ok;
  std::ranges::sort(found.all, {}, [](const NodeHandle& handle) { return std::pair(handle.pid, handle.fd); });
  return found;
}

// Returns a number that changes whenever the process may have opened a file: its CPU time, or in a saved tree the time
// at which its fdinfo folder last changed. Returns nothing if there is no reliable number.
std::optional<std::uint64_t> HandleScanner::activity_stamp(int proc, int pid) const {
  if (kind_ == ProcKind::ours) return os::cpu_time_ns(pid);
  struct stat folder{};
  if (kind_ == ProcKind::foreign || fstatat(proc, fmt::format("{}/fdinfo", pid).c_str(), &folder, 0) != 0) {
    return std::nullopt;
  }
  // That time is in whole seconds, so a folder that has just changed could change again without it showing.
  return std::time(nullptr) - folder.st_ctime > 1 ? std::optional<std::uint64_t>(folder.st_ctime) : std::nullopt;
}

void HandleScanner::scan_process(int proc, int pid, SteadyTime now, ScannedProcess& seen) {
  seen.handles.clear();
  Directory descriptors(fmt::format("{}/fd", pid), proc);
  if (!descriptors && errno == ENOENT) descriptors = Directory(fmt::format("{}/fdinfo", pid), proc);
  seen.is_hidden = !descriptors && is_refusal(errno);
  seen.skip_until = now;
  while (const char* name = descriptors.next()) {
    const auto fd = parse_integer<int>(name);
    if (!fd) continue;
    seen.skip_until += kSkipPerDescriptor;
    const std::string target = read_link(name, descriptors.fd());
    if (target.empty()) {
      if (errno == EINVAL) seen.handles.push_back({pid, *fd});  // a plain file in a saved tree
      // Root without CAP_SYS_PTRACE may list another user's descriptors but not follow them.
      seen.is_hidden = is_refusal(errno);
      if (seen.is_hidden) return;
    } else if (target.find("/dev/dri/") != std::string::npos || target.find("/dev/accel/") != std::string::npos) {
      const auto node = os::drm_node_name(descriptors.fd(), name);
      seen.handles.push_back({pid, *fd, node.value_or(target.substr(target.rfind('/') + 1))});
    }
  }
}

}  // namespace gpuvane::drm
