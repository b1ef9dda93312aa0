#pragma once

// The limits that control groups, version 1 or 2, put on a process, and the kernel's counts against them. The groups
// above the process's own are included, since any of them can be the tightest.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuvane {

struct CpuQuota {
  double cores = 0;
  std::string directory;        // of the cpu controller
  std::string usage_directory;  // in version 1 another controller counts the use
  bool is_v2 = false;

  std::optional<double> used_seconds() const;
  std::optional<double> throttled_seconds() const;  // summed over the cores

  friend bool operator==(const CpuQuota&, const CpuQuota&) = default;
};

struct MemoryLimit {
  double mib = 0;
  std::string directory;
  bool is_v2 = false;

  // Leaves out the cached files that have not been used lately, as container runtimes do.
  std::optional<double> working_set_mib() const;

  // Leaves out all cached files, which the kernel gives up before it kills anything.
  std::optional<double> unreclaimable_mib() const;

  friend bool operator==(const MemoryLimit&, const MemoryLimit&) = default;
};

class ControlGroups {
 public:
  // `root` stands in for "/". `process` is a pid, or "self".
  ControlGroups(std::string root, std::string_view process);

  // Whether the process's groups could be read. If not, nothing is known of its limits.
  bool is_visible() const { return is_visible_; }

  const std::vector<CpuQuota>& quotas() const { return quotas_; }
  const std::vector<MemoryLimit>& memory_limits() const { return memory_limits_; }

  // Counts the kills of the kernel's OOM killer in the nearest group that does. It needs Linux 4.13.
  std::optional<double> oom_kills() const;

  friend bool operator==(const ControlGroups&, const ControlGroups&) = default;

 private:
  void add_hierarchy(std::string_view controllers, std::string path);
  void add_memory_group(const std::string& directory, bool is_v2);

  std::string root_;
  bool is_visible_ = false;
  std::vector<CpuQuota> quotas_;
  std::vector<MemoryLimit> memory_limits_;
  std::string oom_file_;
};

}  // namespace gpuvane
