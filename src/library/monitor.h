#pragma once

#include <unistd.h>

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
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
  int job_pid = getpid();  // the job is this process and its descendants; the same for all monitors of a process
  // If not empty, the summary tells the job's use of the GPUs from other processes', under this name.
  std::string command;
  MemoryOpener open_memory = open_memory_directly;    // if empty, the job's stacks are not read
  std::optional<nvml::DriverProgram> driver_program;  // without one, NVML is called in this process
  bool tracks_progress = false;
  bool probes = false;
  std::shared_ptr<ProbeEndpoint> probe;        // with `probes`, one that outlasts this monitor, or null
  std::function<void(const Frame&)> on_frame;  // runs on the sampling thread, and may be empty
};

std::shared_ptr<ProbeEndpoint> make_probe_endpoint(const MonitorOptions& options);

// What is known of a run before it ends.
struct RunProgress {
  std::shared_ptr<const Frame> latest;
  std::vector<Finding> alerts;  // the critical findings that have begun to hold since the last call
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

  void mark(std::string printable_name, SteadyTime time = system_clock().steady()) {
    marks_->add(std::move(printable_name), time);
  }

  // Null without `probes`. The caller attaches the Python package to it.
  const ProbeEndpoint* probe() const { return probe_.get(); }

  // Empty without `tracks_progress`.
  RunProgress take_progress();

  // Ends the run and waits for the disk. Later calls return the same report. If sampling failed during the run, the
  // report covers the time before that and has a warning. `last_error` is the exception that ended a probed run.
  std::shared_ptr<const RunReport> finish(std::string_view last_error = {});

 private:
  explicit InProcessMonitor(const MonitorOptions& options);

  SessionOptions session_options(const MonitorOptions& options);

  std::shared_ptr<ProbeEndpoint> probe_;
  bool owns_probe_;
  std::shared_ptr<MarkQueue> marks_ = std::make_shared<MarkQueue>();

  // Only the sampling thread uses these until sampling has stopped.
  std::vector<std::string> warnings_;
  charts::Collector charts_;

  std::mutex progress_mutex_;
  RunProgress progress_;

  std::mutex finishing_;
  bool is_running_ = false;
  std::shared_ptr<const RunReport> report_;
  MonitorSession session_;  // last, so that its thread ends before anything that it uses is destroyed
};

}  // namespace gpuvane
