#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "engine/job/job_options.h"
#include "engine/job/job_tree.h"
#include "engine/threads/worker.h"

namespace gpuvane {

// How long to leave a job alone after a read of its memory that took `cost`. It is shorter early in a small job.
Duration pause_after_memory_read(Duration cost, bool is_early, Duration shortest = kShortestMemoryPeriod);

// Keeps the proportional memory of a job's processes up to date. To tell it, the kernel walks all the pages of a
// process, which takes a second for 50 GiB. So it is read on another thread, within a budget of time, and only after
// something has happened that can change it. All processes are read together, since a page that one of them copies
// changes the others' shares too.
class MemoryPoller {
 public:
  using Readings = std::map<int, std::optional<double>>;  // MiB by pid

  // The pool must outlive the poller.
  MemoryPoller(const std::string& root, ThreadPool& pool, Duration shortest_period = kShortestMemoryPeriod);

  // Starts a new read if one is due, and does not wait for it.
  void refresh(const JobTree::Members& members, SteadyTime now);

  // From the last read that is complete. Never null.
  std::shared_ptr<const Readings> latest() const;

 private:
  struct Shared;

  // What is cheap to read, and changes whenever the proportional memory does.
  struct Signs {
    std::vector<int> pids;
    double page_faults = 0;
    double resident_mib = 0;
  };

  std::shared_ptr<Shared> shared_;
  Worker worker_;
  Signs signs_;  // at the last read
  SteadyTime read_at_;
};

}  // namespace gpuvane
