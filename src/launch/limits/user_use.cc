#include "launch/limits/user_use.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "host/entries.h"

namespace gpuvane {
namespace {

double mib_of_pages(double pages) { return pages * static_cast<double>(sysconf(_SC_PAGESIZE)) / kBytesPerMib; }

// The owner of /proc/PID is quicker to get than the status file, but it means nothing in a copy of /proc.
bool belongs_to(const std::string& root, int pid, unsigned uid) {
  struct stat directory{};
  if (stat(fmt::format("{}/proc/{}", root, pid).c_str(), &directory) != 0) return false;
  if (root.empty()) return directory.st_uid == uid;
  const auto status = ProcFs(root).status(pid);
  return status && status->uid == uid;
}

std::optional<double> read_pss_mib(const std::string& root, int pid) {
  const std::string rollup = read_file(fmt::format("{}/proc/{}/smaps_rollup", root, pid), 4096).value_or("");
  return find_number(rollup, "Pss", ':', 1.0 / 1024);
}

}  // namespace

double UserReading::resident_mib() const {
  double pages = 0;
  for (const auto& [pid, stat] : processes) pages += stat.resident_pages;
  return mib_of_pages(pages);
}

UserReading read_user(const std::string& root, unsigned uid, SteadyTime now) {
  UserReading reading{.time = now};
  const ProcFs proc(root);
  for (const int pid : proc.pids()) {
    if (!belongs_to(root, pid, uid)) continue;
    if (const auto stat = proc.stat(pid)) reading.processes.emplace(pid, *stat);
  }
  return reading;
}

double cores_used(const UserReading& earlier, const UserReading& later) {
  double ticks = 0;
  for (const auto& [pid, stat] : later.processes) ticks += stat.cpu_ticks;
  for (const auto& [pid, stat] : earlier.processes) {
    // When a process ends, all of its CPU time is added to the parent that waits for it. So its earlier time is
    // subtracted if either it or its parent is among those summed above.
    if (later.processes.contains(pid) || earlier.processes.contains(stat.parent)) ticks -= stat.cpu_ticks;
  }
  return std::max(ticks, 0.0) / static_cast<double>(sysconf(_SC_CLK_TCK)) / to_seconds(later.time - earlier.time);
}

double proportional_mib(const std::string& root, const UserReading& reading) {
  double sum = 0;
  for (const auto& [pid, stat] : reading.processes) {
    if (stat.resident_pages > 0) sum += read_pss_mib(root, pid).value_or(mib_of_pages(stat.resident_pages));
  }
  return sum;
}

}  // namespace gpuvane
