#pragma once

// The monitor samples GPUs for a stretch of time, called a run, and ends with a summary of it.
//
//   MonitorSession  is the monitor itself, for `gpuvane monitor` and Python alike. It owns the watch, and passes each
//                   frame to the summarizer and the recording. It knows nothing of processes, signals or streams.
//   runner.h        runs a session in a process that exists for it, until a limit or a message in its Mailbox ends it.
//   wrapped.h       starts a command, and such a process beside it, so that no fault of ours can reach the command.
//   detached.h      starts such a process in the background. The registry finds it again by its name.
//   probe/          hears from inside the command's Python processes, with --probe.
//
// library/monitor.h runs a session inside the user's own process instead. Nothing here prints: messages, frames and
// the summary go to callbacks.

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "analysis/summarizer.h"
#include "engine/access.h"
#include "engine/watch.h"
#include "monitor/alerts.h"
#include "monitor/probe/probe_receiver.h"
#include "recording/recording.h"
#include "recording/recording_file.h"

namespace gpuvane {

enum class Alert {
  first,     // the finding has just begun to hold
  reminder,  // it still does
  late,      // it is known only now that the run is over
};

struct SessionOptions {
  std::string host;
  std::string command;  // if not empty, the summary tells this command's use of the GPUs from other processes'
  Duration interval = 1s;
  std::optional<Duration> duration;  // sampling ends after this long
  FieldSet fields;                   // watched besides those that the summary needs
  std::optional<std::uint64_t> most_recorded_bytes;
  std::shared_ptr<MarkQueue> marks;
  std::optional<JobOptions> job;
  std::shared_ptr<const ProbeEndpoint> probe;  // where the job's probes report, or null
  bool reads_final_energy = false;             // also without a command, the energy is counted up to the run's very end
  bool shares_engine = false;  // the engine has been used before, so its earlier values and Xid errors must be skipped

  // These run on the sampling thread, and all but `warn` may be empty.
  OnMessage warn;  // for a slow driver or trouble with the recording; also called when the run ends
  // For a critical finding that holds. finish() also calls it, on its own thread, for those that were not told.
  std::function<void(const Finding&, Alert)> on_alert;
  std::function<bool()> before_first_frame;    // returns false to end sampling with nothing kept
  std::function<bool(const Frame&)> on_frame;  // ends sampling by returning false
  std::function<void()> on_end;                // sampling has ended, for whatever reason
};

struct WatchedGpus {
  std::vector<int> indices;
  std::vector<int> expected;  // becomes RunStart::expected_gpus
};

// One run. Call the methods in the order in which they are declared, from one thread at a time. Only finish() is
// required: a run that was never sampled has an empty summary.
class MonitorSession {
 public:
  explicit MonitorSession(SessionOptions options);

  // A file that exists keeps its content until the first frame, so that a start that fails destroys nothing.
  Result<> open_recording(const std::string& path, bool overwrites);

  // The engine must outlive the session.
  Result<> start_sampling(Engine& engine, WatchedGpus gpus);

  // Fails if sampling ended, or `stop` was requested, before there was a frame.
  Result<> wait_for_first_frame(const std::stop_token& stop);

  // Returns promptly even while a GPU hangs, and writes out the frames that the recording was holding back. An error
  // means that sampling had already failed; the frames before that still count.
  Result<> stop_sampling();

  // For a command that has just failed. A fault often ends a job before the next sample is due, so this takes one more,
  // and keeps it if it shows an Xid or a newly lost card.
  void look_for_fault();

  // Ends the run. `exit` is how the monitored command ended, if there was one.
  Summary finish(const std::optional<CommandExit>& exit = std::nullopt, bool ends_with_command = false,
                 const JobOutcome& outcome = {});

  // Waits for the disk. Returns false if a part of the recording is missing, which `warn` has been told.
  bool close_recording();

 private:
  Query query() const { return {.fields = kSummaryFields | options_.fields, .processes = true}; }
  bool take_with_probes(const Frame& frame);
  bool take(const Frame& frame);
  void raise_alerts(Duration now);

  SessionOptions options_;
  RunStart start_;
  RunEnd end_;
  Engine* engine_ = nullptr;
  std::vector<int> gpus_;

  // Only the sampling thread uses these while the watch exists.
  Summarizer summarizer_;
  std::optional<RecordingFile> file_;
  std::optional<RecordingWriter> recorder_;
  std::optional<ProbeReceiver> probes_;
  Alerts alerts_;
  std::optional<std::ptrdiff_t> lost_gpus_;  // in the latest frame

  std::unique_ptr<Watch> watch_;  // last, so that its thread ends before anything that it uses is destroyed
};

}  // namespace gpuvane
