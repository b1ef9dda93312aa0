#pragma once

// The rows of the process table.

#include <optional>
#include <span>
#include <vector>

#include "tui/model/commands.h"
#include "tui/scene.h"
#include "tui/view.h"

namespace gpuvane::tui {

// One process, or the ranks of one job, on all their GPUs. It points into the model, and is valid until that changes.
struct Job {
  std::vector<const ProcessTrack*> tracks;
  std::vector<int> pids;  // this and `gpus` are in ascending order
  std::vector<int> gpus;
  const ProcessIdentity* identity = nullptr;  // null if the pid means nothing here
  const HostScene* host = nullptr;            // set in a table of many hosts' jobs
  std::size_t host_position = 0;

  // These are sums over its processes. A sum is `partial` if one of its parts is unknown.
  Value memory_mib;
  Value peak_mib;
  Value growth_mib_per_min;
  Value cpu_percent;
  Value load_percent;  // the mean over its GPUs
  Value age_s;         // `partial` if it is only the time for which it has been watched

  bool has(int pid) const;
};

Job make_job(const Scene& scene, std::vector<const ProcessTrack*> tracks);

// Gives a row for each job if `fold_ranks` is set, and otherwise one for each process. They are not sorted.
std::vector<Job> all_jobs(const Scene& scene, bool fold_ranks);

// Filters and sorts the rows as the view says.
std::vector<Job> listed_jobs(std::vector<Job> jobs, const Scene& scene, const View& view);

// The row under the cursor.
std::optional<int> row_of(std::span<const Job> jobs, const View& view);

}  // namespace gpuvane::tui
