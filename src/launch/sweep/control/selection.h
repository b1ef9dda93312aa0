#pragma once

// The sweep and the jobs that `gpuvane jobs` is to act on.

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "launch/submit/job_catalog.h"
#include "launch/sweep/journal/catalog.h"
#include "launch/sweep/journal/folder.h"

namespace gpuvane {

struct JobSelection {
  std::string name;
  SweepFolder folder;
  std::vector<JobNumber> jobs;  // empty for all of them

  // These are for a job of `gpuvane submit`, which is the only job of its folder.
  std::optional<JobId> submitted;
  bool is_held = false;  // by the queue, as of just before the folder was last read

  // Adds the jobs of a list such as "1,5-9".
  Result<> add(std::string_view list);

  std::vector<JobNumber> jobs_where(const std::function<bool(JobState)>& wanted) const;

  // Whether any of the jobs is running, or will run without someone starting a launcher.
  bool is_under_way() const;

  // Sleeps a little, and reads what has happened meanwhile.
  Result<> advance();
};

constexpr bool is_unfinished(JobState state) { return state == JobState::pending || state == JobState::running; }

// Whether a word looks like a list of jobs rather than the name of a sweep.
bool names_jobs(std::string_view word);

// Finds a sweep by its directory or the start of its name. Without a word, it is the one that was last active.
Result<CatalogEntry> find_sweep(const std::optional<std::string>& word);

// Opens a sweep and brings it up to date with Slurm, if jobs of it are there. It only warns if Slurm cannot be asked.
Result<SweepFolder> open_current(const std::string& directory, Journal::Access access,
                                 const std::function<void(std::string_view)>& warn, const LaunchContext& context);

// The one job of a submitted job's folder. Slurm is not asked.
Result<JobSelection> select_submitted(JobId id, Journal::Access access, const LaunchContext& context);

}  // namespace gpuvane
