#include "launch/sweep/backlog.h"

#include <algorithm>

#include "launch/sweep/measuring/memory_forecast.h"

namespace gpuvane {

std::optional<JobNumber> Backlog::next() {
  for (const JobNumber job : folder_.take_changes()) reconsider(job);
  for (; !returned_.empty(); returned_.erase(returned_.begin())) {
    if (is_due(*returned_.begin())) return *returned_.begin();
  }
  for (; frontier_ <= folder_.state().size(); ++frontier_) {
    if (is_due(frontier_)) return frontier_;
  }
  return std::nullopt;
}

std::vector<JobNumber> Backlog::all() {
  std::vector<JobNumber> due;
  if (!next()) return due;
  std::ranges::copy_if(returned_, std::back_inserter(due), [&](JobNumber job) { return is_due(job); });
  for (JobNumber job = frontier_; job <= folder_.state().size(); ++job) {
    if (is_due(job)) due.push_back(job);
  }
  return due;
}

void Backlog::reconsider(JobNumber job) {
  if (job < frontier_ && is_due(job)) returned_.insert(job);
}

bool Backlog::is_due(JobNumber job) const {
  return folder_.state().should_run(folder_.state().job(job)) && !is_busy_(job);
}

std::optional<double> reservation_for(const SweepJob& job, std::optional<double> usual, std::optional<double> largest) {
  if (!usual || !job.outgrown_mib) return usual;
  const double mib = std::max({*usual, 2 * *job.outgrown_mib, reservation_for_peak(job.usage.peak_mib.value_or(0))});
  return mib <= largest ? std::optional(mib) : std::nullopt;
}

}  // namespace gpuvane
