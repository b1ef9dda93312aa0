#pragma once

#include <optional>

#include "cli/monitor/sample_stream.h"
#include "cli/output.h"
#include "monitor/detached.h"
#include "monitor/settings.h"

namespace gpuvane {

// Prints a monitor's sample lines and its summary.
class MonitorOutputs {
 public:
  // `summary_stream` gets the summary unless the user named a file. `keep_summary`, which may be empty, gets it too.
  MonitorOutputs(const MonitorSettings& settings, std::optional<int> summary_stream, KeepSummary keep_summary = {});

  // Opens the file of --summary, if there is one.
  Result<> open_summary_file();

  // Returns false once sample lines can no longer be written.
  bool print_samples(const Frame& frame);

  // Waits for the reader to take the rest of the samples, but only briefly once `should_stop` is true.
  void finish_samples(const std::function<bool()>& should_stop);

  void print_summary(const Summary& summary);

  // The first error in writing samples or the summary.
  const Result<>& result() const { return result_; }

 private:
  bool note_delivery(const Result<bool>& delivered);
  void rescue_summary(const Error& error, const std::string& text);

  const MonitorSettings& settings_;
  SampleLayout layout_;
  SampleStream samples_;
  std::optional<Output> summary_output_;
  KeepSummary keep_summary_;
  bool has_frames_ = false;
  bool reader_has_gone_ = false;
  Result<> result_;
};

}  // namespace gpuvane
