#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "backends/backend.h"

namespace gpuvane::drm {

// A process's descriptor of a DRM or accel node.
struct NodeHandle {
  int pid = 0;
  int fd = 0;
  std::string node;  // "renderD128"; empty in a tree that has no links
};

struct NodeHandles {
  std::vector<NodeHandle> all;  // sorted by pid
  // The coverage is `partial` if some processes are hidden from us, and `no_data` if there is no /proc.
  Status coverage = Status::no_data;
};

// Finds the processes that have a GPU open, for all devices at once. It reads no fdinfo, because that would wake a
// sleeping xe card.
//
// Reading the descriptor links of every process would cost more than everything else that gpuvane does. But a process
// that has used no CPU time cannot have opened anything, so each scan inspects only those that have run since the last.
class HandleScanner {
 public:
  explicit HandleScanner(const Platform& platform);

  // The result is at most a second old. Any thread may call this.
  std::shared_ptr<const NodeHandles> handles();

 private:
  // /proc is `ours` if it shows our own pid namespace, `foreign` if it shows another, and `saved` if it is a capture.
  enum class ProcKind { ours, foreign, saved };

  struct ScannedProcess {
    std::optional<std::uint64_t> stamp;
    SteadyTime skip_until;
    std::uint64_t last_scan = 0;
    bool is_hidden = false;
    std::vector<NodeHandle> handles;
  };

  NodeHandles scan_all(SteadyTime now);
  std::optional<std::uint64_t> activity_stamp(int proc, int pid) const;
  static void scan_process(int proc, int pid, SteadyTime now, ScannedProcess& seen);

  std::string root_;
  const Clock& clock_;
  ProcKind kind_;

  std::mutex mutex_;
  std::unordered_map<int, ScannedProcess> processes_;
  std::uint64_t scans_ = 0;
  std::shared_ptr<const NodeHandles> latest_;
  SteadyTime due_;
};

}  // namespace gpuvane::drm
