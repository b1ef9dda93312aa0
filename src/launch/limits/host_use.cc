#include "launch/limits/host_use.h"

#include <sched.h>

#include <algorithm>

#include "base/file.h"
#include "base/units.h"
#include "host/procfs.h"

namespace gpuvane {
namespace {

constexpr std::size_t kLongestGroupFile = 8192;
constexpr std::size_t kLongestCpuList = std::size_t{1} << 20;

// Version 1 writes "no limit" as the largest multiple of the page size.
constexpr double kUnlimitedBytes = 0x1p62;

std::string group_file(const std::string& directory, std::string_view name) {
  return read_file(fmt::format("{}/{}", directory, name), kLongestGroupFile).value_or("");
}

// "max" and "-1" mean no limit, and give nothing.
std::optional<double> word_of(std::string_view text, std::size_t position = 0) {
  const auto words = split(trim(text), ' ');
  const auto number = position < words.size() ? parse_integer<std::uint64_t>(words[position]) : std::nullopt;
  return number ? std::optional(static_cast<double>(*number)) : std::nullopt;
}

std::optional<double> keyed_number(std::string_view text, std::string_view key) {
  for (const std::string_view line : split(text, '\n')) {
    if (line.substr(0, line.find(' ')) == key) return word_of(line, 1);
  }
  return std::nullopt;
}

std::optional<double> quota_in_cores(const std::string& directory, bool is_v2) {
  const std::string text = group_file(directory, is_v2 ? "cpu.max" : "cpu.cfs_quota_us");
  const auto quota = word_of(text);
  if (!quota) return std::nullopt;
  const auto period = is_v2 ? word_of(text, 1) : word_of(group_file(directory, "cpu.cfs_period_us"));
  return *quota > 0 && period > 0 ? std::optional(*quota / *period) : std::nullopt;
}

}  // namespace

HostUse::HostUse(std::string root, std::vector<int> cpus) : root_(std::move(root)), cpus_(std::move(cpus)) {
  const std::string groups = read_file(root_ + "/proc/self/cgroup", kLongestGroupFile).value_or("");
  for (const std::string_view line : split(groups, '\n')) {
    const auto parts = split(line, ':');
    if (parts.size() >= 3) add_limits(parts[1], std::string(line.substr(parts[0].size() + parts[1].size() + 2)));
  }
}

// Collects the limits of our control group and of every group above it, since any of them can be the tightest. In a
// container only the topmost directory may exist.
void HostUse::add_limits(std::string_view controllers, std::string path) {
  const bool is_v2 = controllers.empty();
  const auto has = [&](std::string_view name) {
    return is_v2 || std::ranges::count(split(controllers, ','), name) > 0;
  };
  if (path == "/") path.clear();
  for (;; path.resize(path.rfind('/'))) {
    const auto under = [&](std::string_view mount) {
      return fmt::format("{}/sys/fs/cgroup{}{}", root_, is_v2 ? "" : mount, path);
    };
    if (const auto cores = has("cpu") ? quota_in_cores(under("/cpu"), is_v2) : std::nullopt) {
      quotas_.push_back({under("/cpuacct"), *cores, is_v2});
    }
    if (has("memory")) {
      const auto bytes = word_of(group_file(under("/memory"), is_v2 ? "memory.max" : "memory.limit_in_bytes"));
      if (bytes > 0 && bytes < kUnlimitedBytes) memory_limits_.push_back({under("/memory"), *bytes, is_v2});
    }
    if (path.find('/') == std::string::npos) return;
  }
}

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
  for (const GroupLimit& quota : quotas_) {
    reading.group_seconds.push_back(
        quota.is_v2 ? keyed_number(group_file(quota.directory, "cpu.stat"), "usage_usec").value_or(0) / 1e6
                    : word_of(group_file(quota.directory, "cpuacct.usage")).value_or(0) / 1e9);
  }
  return reading;
}

std::optional<double> HostUse::cpu_percent(const CpuReading& earlier, const CpuReading& later) const {
  if (later.all_ticks == 0) return std::nullopt;
  double share = (later.busy_ticks - earlier.busy_ticks) / std::max(later.all_ticks - earlier.all_ticks, 1.0);
  for (std::size_t i = 0; i < quotas_.size(); ++i) {
    const double allowed_seconds = quotas_[i].limit * to_seconds(later.time - earlier.time);
    share = std::max(share, (later.group_seconds[i] - earlier.group_seconds[i]) / allowed_seconds);
  }
  return 100 * std::clamp(share, 0.0, 1.0);
}

std::optional<double> HostUse::ram_percent() const {
  const auto memory = ProcFs(root_).memory();
  if (!memory || memory->total_mib <= 0) return std::nullopt;
  double share = 1 - memory->available_mib / memory->total_mib;
  for (const GroupLimit& group : memory_limits_) {
    const auto used = word_of(group_file(group.directory, group.is_v2 ? "memory.current" : "memory.usage_in_bytes"));
    const auto reclaimable =
        keyed_number(group_file(group.directory, "memory.stat"), group.is_v2 ? "inactive_file" : "total_inactive_file");
    share = std::max(share, (used.value_or(0) - reclaimable.value_or(0)) / group.limit);
  }
  return 100 * share;
}

double HostUse::cores() const {
  auto cores = static_cast<double>(std::max<std::size_t>(cpus_.size(), 1));
  for (const GroupLimit& quota : quotas_) cores = std::min(cores, quota.limit);
  return cores;
}

std::optional<double> HostUse::ram_mib() const {
  const auto memory = ProcFs(root_).memory();
  if (!memory || memory->total_mib <= 0) return std::nullopt;
  double mib = memory->total_mib;
  for (const GroupLimit& group : memory_limits_) mib = std::min(mib, group.limit / kBytesPerMib);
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
