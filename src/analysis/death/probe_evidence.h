#pragma once

// Keeps the last exceptions and failed allocations that --probe reported, and tells which of them ended the job. A job
// outlives many: it catches an error, or goes on after a helper has failed.

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/findings/finding.h"
#include "model/frame.h"

namespace gpuvane {

class ProbeEvidence {
 public:
  struct Origin {
    Duration time{};
    ProcessRef process;
    std::optional<int> rank;
  };

  struct Error : Origin {
    UncaughtError error;
    bool is_of_main_process = false;       // the command itself, a rank, or one that uses a GPU
    std::shared_ptr<const JobSample> job;  // at that time; may be null
  };

  struct Shortage : Origin {
    FailedAllocation failure;  // with its card, as far as that can be told
    Duration last_heard{};     // from that process
  };

  void add(Duration time, const Frame& frame);
  // For the reports that came after the last frame.
  void add(Duration time, const ProbeReports& reports, std::span<const DeviceSample> cards = {});

  // The exception behind a failure at the time `end`, or null. `printed` is the last error in the job's output, if any.
  const Error* find_error(Duration end, std::string_view printed, bool had_own_signal) const;

  // The failed allocation that the job's last error is about, or null. `error` is that error, if the probe saw it.
  const Shortage* find_shortage(Duration end, std::string_view text, const Error* error) const;

  // A failed allocation that a process did not outlive, although it may have caught the error, or null.
  const Shortage* find_last_act(Duration end) const;

 private:
  Origin origin_of(Duration time, int pid) const;
  void forget_outlived_errors(Duration time, const JobSample& job);

  std::shared_ptr<const JobSample> job_;
  std::shared_ptr<const JobSample> job_before_;  // an error can come in just after its process has gone
  std::deque<int> gpu_users_;
  std::deque<Error> errors_;
  std::deque<Shortage> shortages_;  // the last of each process, the oldest first
};

// A printed error may have a rank before it, and either may be cut short.
bool is_same_error(std::string_view printed, std::string_view raised);

// Whether the error only passes on that another process has failed.
bool is_relayed_error(std::string_view text);

}  // namespace gpuvane
