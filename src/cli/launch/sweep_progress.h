#pragma once

#include <string>

#include "cli/progress.h"
#include "launch/sweep/launcher.h"

namespace gpuvane {

// Writes a sweep's messages to stderr: a line for each job that ends, and on a terminal a progress bar below them.
class SweepProgressPrinter : public SweepObserver {
 public:
  explicit SweepProgressPrinter(const SweepFolder& folder) : folder_(folder) {}

  void on_job_end(JobNumber number, const SweepJob& job, bool runs_again, const SweepProgress& progress) override;
  void on_progress(const SweepProgress& progress) override;
  void on_message(const std::string& message) override;
  void on_warning(const std::string& message) override { on_message("warning: " + message); }

 private:
  const SweepFolder& folder_;
  ProgressLine line_;
};

}  // namespace gpuvane
