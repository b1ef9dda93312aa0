#pragma once

// What a launcher reports about its sweep, on one machine or under Slurm.

#include <optional>
#include <span>
#include <string>

#include "launch/sweep/journal/state.h"

namespace gpuvane {

struct SweepProgress {
  std::size_t total = 0;
  std::size_t done = 0;
  std::size_t failed = 0;  // or cancelled
  std::size_t running = 0;
  std::optional<Duration> time_left;
};

// Estimates the time left. It assumes that every job lasts as long as the finished ones did on average, and that as
// many run at once as do now.
class ProgressEstimator {
 public:
  SweepProgress estimate(const SweepState& state, std::span<const JobNumber> running, bool will_finish, WallTime now);

 private:
  std::size_t last_width_ = 0;
};

// Is told what happens in a sweep, on the launcher's thread.
class SweepObserver {
 public:
  virtual ~SweepObserver() = default;
  virtual void on_job_end(JobNumber number, const SweepJob& job, bool runs_again, const SweepProgress& progress) = 0;
  virtual void on_progress(const SweepProgress& progress) = 0;
  virtual void on_message(const std::string& message) = 0;
  virtual void on_warning(const std::string& message) = 0;
};

enum class SweepEnd { finished, failed_fast, timed_out, interrupted };

struct SweepResult {
  SweepEnd end = SweepEnd::finished;
  int signal = 0;  // the signal that interrupted it, if any
};

}  // namespace gpuvane
