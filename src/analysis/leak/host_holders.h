#pragma once

// Says whose memory it is when a job's host memory grows.
//
// A process's proportional size cannot tell that alone: when a forked worker copies a page, the parent's share of the
// original grows too. So a process is blamed only if its resident size grew as well, and growth that no resident size
// shows is put down to copy-on-write.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/findings/finding.h"
#include "model/job.h"

namespace gpuvane {

// The proportional size, or the resident one where that is not known.
std::optional<double> host_mib(const JobProcess& process);

struct HostCulprit {
  enum class Kind {
    unknown,
    own_memory,     // of `process`, and of others if `count` is more than one
    worker_memory,  // the loader workers allocate it
    copy_on_write,  // forked processes copy their parent's pages
    new_processes,  // more and more of them run
  };

  Kind kind = Kind::unknown;
  std::optional<ProcessRef> process;  // the one that grew most, or one of the workers
  std::size_t count = 0;
  bool is_loader = false;
};

// Keeps the sizes of a job's largest processes at evenly spaced samples, in bounded space.
class HostHolders {
 public:
  void add(const SamplePosition& now, const JobSample& job);

  HostCulprit culprit(const Span& growth) const;

  // One process, or all the loader workers together, since those come and go.
  struct Size {
    ProcessRef process;
    bool is_loader = false;
    std::size_t count = 1;
    double mib = 0;
    double resident_mib = 0;
  };

  struct Snapshot {
    std::uint64_t sample = 0;
    std::vector<Size> sizes;
  };

 private:
  std::vector<Snapshot> snapshots_;
  std::uint64_t spacing_ = 1;  // in samples
};

}  // namespace gpuvane
