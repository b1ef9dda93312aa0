#include "launch/limits/host_use.h"

#include <sched.h>

#include <algorithm>

#include "base/file.h"
#include "base/units.h"
#include "host/procfs.h"

namespace gpuvane {
namespace {

constexpr std::size_t kLongestCpuList = std::size_t{1} << 20;

}  // namespace

HostUse::HostUse(std::string root, std::vector<int> cpus)
    : root_(std::move(root)), cpus_(std::move(cpus)), groups_(root_, "self") {}

HostUse::CpuReading HostUse::read_cpu(SteadyTime now) const {
  CpuReading reading{.time = now};
  const std::string stat = read_file(root_ + "/proc/stat", kLongestCpuList).value_or("");
  for (const std::string_view line : split(stat, '\n')) {
    if (!line.starts_with("cpu")) break;
    const std::size_t name_end = std::min(line.find(' '), line.size());
    const auto cpu = parse_integer<int>(line.substr(3, name_end - 3));
    if (!cpu || !std::ranges::binary_search(cpus_, *cpu)) continue;
    const CpuTicks ticks = parse_cpu_ticks(fmt::format("cpu{}", line.substr(name_end))).value_or(CpuTicks());
    reading.busy_ticks += ticks.busy;
    reading.all_ticks += ticks.all;
  }
  // A container's /proc/stat may number the CPUs differently from our affinity mask. If none matched, use the total.
  if (const auto ticks = reading.all_ticks == 0 ? parse_cpu_ticks(stat) : std::nullopt) {
    reading.busy_ticks = ticks->busy;
    reading.all_ticks = ticks->all;
  }
  for (const CpuQuota& quota : groups_.quotas()) reading.group_seconds.push_back(quota.used_seconds().value_or(0));
  return reading;
}

std::optional<double> HostUse::cpu_percent(const CpuReading& earlier, const CpuReading& later) const {
  if (later.all_ticks == 0) return std::nullopt;
  double share = (later.busy_ticks - earlier.busy_ticks) / std::max(later.all_ticks - earlier.all_ticks, 1.0);
  for (std::size_t i = 0; i < groups_.quotas().size(); ++i) {
    const double allowed_seconds = groups_.quotas()[i].cores * to_seconds(later.time - earlier.time);
    share = std::max(share, (later.group_seconds[i] - earlier.group_seconds[i]) / allowed_seconds);
  }
  return 100 * std::clamp(share, 0.0, 1.0);
}

std::optional<double> HostUse::ram_percent() const {
  const auto memory = ProcFs(root_).memory();
  if (!memory || memory->total_mib <= 0) return std::nullopt;
  double share = 1 - memory->available_mib / memory->total_mib;
  for (const MemoryLimit& limit : groups_.memory_limits())
    share = std::max(share, limit.working_set_mib().value_or(0) / limit.mib);
  return 100 * share;
}

double HostUse::cores() const {
  auto cores = static_cast<double>(std::max<std::size_t>(cpus_.size(), 1));
  for (const CpuQuota& quota : groups_.quotas()) cores = std::min(cores, quota.cores);
  return cores;
}

std::optional<double> HostUse::ram_mib() const {
  const auto memory = ProcFs(root_).memory();
  if (!memory || memory->total_mib <= 0) return std::nullopt;
  double mib = memory->total_mib;
  for (const MemoryLimit& limit : groups_.memory_limits()) mib = std::min(mib, limit.mib);
  return mib;
}

std::vector<int> allowed_cpus() {
  constexpr int kMostCpus = 8192;  // the kernel's own limit; one cpu_set_t holds 1,024
  std::vector<cpu_set_t> sets(kMostCpus / CPU_SETSIZE);
  const std::size_t bytes = sets.size() * sizeof(cpu_set_t);
  std::vector<int> cpus;
  if (sched_getaffinity(0, bytes, sets.data()) != 0) return cpus;
  for (int cpu = 0; cpu < kMostCpus; ++cpu) {
    if (CPU_ISSET_S(cpu, bytes, sets.data())) cpus.push_back(cpu);
  }
  return cpus;
}

}  // namespace gpuvane
