#pragma once

#include <string>

#include "launch/sweep/launcher.h"

namespace gpuvane {

// Writes a sweep's messages to stderr: a line for each job that ends, and on a terminal a progress bar below them.
class SweepProgressPrinter : public SweepObserver {
 public:
  explicit SweepProgressPrinter(const SweepFolder& folder);
  SweepProgressPrinter(const SweepProgressPrinter&) = delete;
  SweepProgressPrinter& operator=(const SweepProgressPrinter&) = delete;
  ~SweepProgressPrinter() override { draw(""); }

  void on_job_end(JobNumber number, const SweepJob& job, bool runs_again, const SweepProgress& progress) override;
  void on_progress(const SweepProgress& progress) override;
  void on_message(const std::string& message) override;
  void on_warning(const std::string& message) override { on_message("warning: " + message); }

 private:
  void draw(const std::string& line);

  const SweepFolder& folder_;
  bool is_live_;
  std::string drawn_;
};

}  // namespace gpuvane
