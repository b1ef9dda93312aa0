#include "host/control_groups.h"

#include <unistd.h>

#include <algorithm>
#include <initializer_list>

#include "base/file.h"
#include "base/units.h"
#include "host/entries.h"

namespace gpuvane {
namespace {

constexpr std::size_t kLongestGroupFile = 8192;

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

std::optional<double> quota_in_cores(const std::string& directory, bool is_v2) {
  const std::string text = group_file(directory, is_v2 ? "cpu.max" : "cpu.cfs_quota_us");
  const auto quota = word_of(text);
  if (!quota) return std::nullopt;
  const auto period = is_v2 ? word_of(text, 1) : word_of(group_file(directory, "cpu.cfs_period_us"));
  return *quota > 0 && period > 0 ? std::optional(*quota / *period) : std::nullopt;
}

// `kinds` are entries of memory.stat. In version 1, those that count the groups below too start with "total_".
std::optional<double> used_mib_without(const MemoryLimit& group, std::initializer_list<std::string_view> kinds) {
  auto bytes = word_of(group_file(group.directory, group.is_v2 ? "memory.current" : "memory.usage_in_bytes"));
  if (!bytes) return std::nullopt;
  const std::string stat = group_file(group.directory, "memory.stat");
  for (const std::string_view kind : kinds)
    *bytes -= find_number(stat, fmt::format("{}{}", group.is_v2 ? "" : "total_", kind), ' ').value_or(0);
  return std::max(*bytes, 0.0) / kBytesPerMib;
}

}  // namespace

std::optional<double> CpuQuota::used_seconds() const {
  if (is_v2) return find_number(group_file(usage_directory, "cpu.stat"), "usage_usec", ' ', 1e-6);
  const auto ns = word_of(group_file(usage_directory, "cpuacct.usage"));
  return ns ? std::optional(*ns / 1e9) : std::nullopt;
}

std::optional<double> CpuQuota::throttled_seconds() const {
  const std::string stat = group_file(directory, "cpu.stat");
  return is_v2 ? find_number(stat, "throttled_usec", ' ', 1e-6) : find_number(stat, "throttled_time", ' ', 1e-9);
}

std::optional<double> MemoryLimit::working_set_mib() const { return used_mib_without(*this, {"inactive_file"}); }

std::optional<double> MemoryLimit::unreclaimable_mib() const {
  return used_mib_without(*this, {"inactive_file", "active_file"});
}

ControlGroups::ControlGroups(std::string root, std::string_view process) : root_(std::move(root)) {
  const std::string groups = group_file(fmt::format("{}/proc/{}", root_, process), "cgroup");
  for (const std::string_view line : split(groups, '\n')) {
    const auto parts = split(line, ':');
    if (parts.size() >= 3) add_hierarchy(parts[1], std::string(line.substr(parts[0].size() + parts[1].size() + 2)));
  }
}

std::optional<double> ControlGroups::oom_kills() const {
  return oom_file_.empty() ? std::nullopt
                           : find_number(read_file(oom_file_, kLongestGroupFile).value_or(""), "oom_kill", ' ');
}

// In a container only the topmost directory may exist.
void ControlGroups::add_hierarchy(std::string_view controllers, std::string path) {
  const bool is_v2 = controllers.empty();
  const auto has = [&](std::string_view name) {
    return is_v2 || std::ranges::count(split(controllers, ','), name) > 0;
  };
  if (path == "/") path.clear();
  for (;; path.resize(path.rfind('/'))) {
    const auto under = [&](std::string_view mount) {
      return fmt::format("{}/sys/fs/cgroup{}{}", root_, is_v2 ? "" : mount, path);
    };
    if (has("cpu")) {
      is_visible_ = is_visible_ || access((under("/cpu") + "/cgroup.procs").c_str(), F_OK) == 0;
      if (const auto cores = quota_in_cores(under("/cpu"), is_v2))
        quotas_.push_back({*cores, under("/cpu"), under("/cpuacct"), is_v2});
    }
    if (has("memory")) add_memory_group(under("/memory"), is_v2);
    if (path.find('/') == std::string::npos) return;
  }
}

void ControlGroups::add_memory_group(const std::string& directory, bool is_v2) {
  const auto bytes = word_of(group_file(directory, is_v2 ? "memory.max" : "memory.limit_in_bytes"));
  if (bytes > 0 && bytes < kUnlimitedBytes) memory_limits_.push_back({*bytes / kBytesPerMib, directory, is_v2});
  const std::string events = directory + (is_v2 ? "/memory.events" : "/memory.oom_control");
  if (oom_file_.empty() && access(events.c_str(), R_OK) == 0) oom_file_ = events;
}

}  // namespace gpuvane
