#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "backends/nvml/driver_process/driver_process.h"
#include "library/process_engine.h"
#include "library/run_report.h"
#include "monitor/session.h"

namespace gpuvane {

struct MonitorOptions {
  GpuSelection gpus;
  Duration interval = 1s;
  FieldSet fields;  // watched besides those that the summary needs
  std::optional<std::string> recording_path;
  bool overwrites = false;
  // If not empty, the summary tells this process's use of the GPUs from other processes', under this name.
  std::string command;
  bool reads_stacks = true;                           // of this process and its descendants, while a GPU waits
  std::optional<nvml::DriverProgram> driver_program;  // without one, NVML is called in this process
};

// Runs a MonitorSession inside the calling process. It adds what a library's user needs:
// it is thread-safe, keeps the series for charts, and collects warnings instead of showing them.
class InProcessMonitor {
 public:
  // Returns once the first sample has been taken.
  static Result<std::unique_ptr<InProcessMonitor>> start(const MonitorOptions& options,
                                                         const std::stop_token& stop = {});

  InProcessMonitor(const InProcessMonitor&) = delete;
  InProcessMonitor& operator=(const InProcessMonitor&) = delete;
  ~InProcessMonitor();

  void mark(std::string printable_name) { marks_->add(std::move(printable_name), system_clock().steady()); }

  // Ends the run and waits for the disk. Later calls return the same report. If sampling failed during the run, the
  // report covers the time before that and has a warning.
  std::shared_ptr<const RunReport> finish();

 private:
  explicit InProcessMonitor(const MonitorOptions& options);

  SessionOptions session_options(const MonitorOptions& options);

  std::shared_ptr<MarkQueue> marks_ = std::make_shared<MarkQueue>();

  // Only the sampling thread uses these until sampling has stopped.
  std::vector<std::string> warnings_;
  charts::Collector charts_;

  std::mutex finishing_;
  bool is_running_ = false;
  std::shared_ptr<const RunReport> report_;
  MonitorSession session_;  // last, so that its thread ends before anything that it uses is destroyed
};

}  // namespace gpuvane
