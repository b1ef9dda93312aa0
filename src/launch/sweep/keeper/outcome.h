#pragma once

// What a job's log tells of an attempt that has ended: its metrics, and why it failed.

#include <array>
#include <optional>
#include <span>
#include <string>

#include "analysis/summary.h"
#include "host/control_groups.h"
#include "launch/sweep/journal/folder.h"

namespace gpuvane {

// The kernel's counts of OOM kills, from a little while ago. A count that has risen since may explain a SIGKILL.
class RecentOomKills {
 public:
  explicit RecentOomKills(const LaunchContext& context);

  // Reads the counts if that is due, and tells when to call again.
  SteadyTime update();

  const Metrics& earlier() const { return readings_.front(); }
  Metrics read() const;

 private:
  LaunchContext context_;
  std::optional<ControlGroups> groups_;
  std::array<Metrics, 2> readings_;
  SteadyTime next_;
};

// These read the log from the offset `start`, or from where a later attempt starts. `metrics` are as --metric takes
// them, and `end` must have its ending and status.
std::vector<JobMetric> read_job_metrics(const Fd& log, long start, std::span<const std::string> metrics);
void explain_failure(JobEnd& end, const Fd& log, long start, const RecentOomKills& kills);

// Does both for a job whose keeper was killed before it could.
void add_outcome(JobEnd& end, const SweepFolder& folder, JobNumber job);

// Gives nothing if the job has no recording that can be read.
std::optional<Summary> summarize_job(const std::string& directory, JobNumber job);

// Whether the job failed, and its log tells no more of why than a signal's number.
bool lacks_cause(const JobEnd& end);

// The cause that a job's recording shows, such as a fault of its card. Empty if it shows none.
std::string recorded_cause(const Summary& summary);

// Written to a job's log before each attempt but the first, and followed by the time.
inline constexpr std::string_view kRestartLine = "gpuvane: the job starts again, at ";

// The records that give the jobs which have ended those of `metrics` that the last launch did not take.
std::string records_of_new_metrics(const std::string& directory, const SweepState& state,
                                   std::span<const std::string> metrics);

}  // namespace gpuvane
