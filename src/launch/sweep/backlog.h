#pragma once

#include <functional>
#include <optional>
#include <set>
#include <vector>

#include "launch/sweep/journal/folder.h"

namespace gpuvane {

// Tells which job goes next. It remembers how far it has come, so that a whole sweep takes time in proportion to its
// size.
class Backlog {
 public:
  // It consumes the folder's take_changes(). A job is due if it should run and `is_busy` says no.
  Backlog(SweepFolder& folder, std::function<bool(JobNumber)> is_busy)
      : folder_(folder), is_busy_(std::move(is_busy)) {}

  // The lowest job that is due, and all that are due.
  std::optional<JobNumber> next();
  std::vector<JobNumber> all();

  // Call this when a job has stopped being busy without a new record in the journal.
  void reconsider(JobNumber job);

 private:
  bool is_due(JobNumber job) const;

  SweepFolder& folder_;
  std::function<bool(JobNumber)> is_busy_;
  // The jobs below the frontier have had their turn. Those of them that are due again are in `returned_`.
  JobNumber frontier_ = 1;
  std::set<JobNumber> returned_;
};

// The memory that a job's next attempt reserves, or none for whole cards. `usual` is what the sweep's other jobs
// reserve, and `largest` the most that the cards could give.
std::optional<double> reservation_for(const SweepJob& job, std::optional<double> usual, std::optional<double> largest);

}  // namespace gpuvane
