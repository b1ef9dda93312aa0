#include "monitor/session.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace gpuvane {
namespace {

// The first frame is from before the command, so one that is shorter than the interval would otherwise not be seen.
constexpr Duration kEarlyFrame = 250ms;

constexpr Duration kLongestLastLook = 500ms;

std::ptrdiff_t count_lost(const Frame& frame) {
  return std::ranges::count(frame.gpus, DeviceState::lost, &DeviceSample::state);
}

}  // namespace

MonitorSession::MonitorSession(SessionOptions options)
    : options_(std::move(options)), start_{.host = options_.host, .command = options_.command} {}

Result<> MonitorSession::open_recording(const std::string& path, bool overwrites) {
  auto file = RecordingFile::open(path, overwrites, options_.warn);
  if (!file) return propagate(file);
  file_.emplace(std::move(*file));
  return {};
}

Result<> MonitorSession::start_sampling(Engine& engine, WatchedGpus gpus) {
  start_.expected_gpus = std::move(gpus.expected);
  engine_ = &engine;
  gpus_ = std::move(gpus.indices);
  if (options_.probe) probes_.emplace(options_.probe, engine);
  const bool precedes_command =
      options_.before_first_frame && !options_.command.empty() && options_.interval >= 2 * kEarlyFrame;
  auto watch = Watch::start(engine, {.gpus = gpus_,
                                     .query = query(),
                                     .host_load = true,
                                     .job = options_.job,
                                     .starts_afresh = options_.shares_engine,
                                     .marks = options_.marks,
                                     .reads_final_energy = options_.reads_final_energy || !options_.command.empty(),
                                     .period = options_.interval,
                                     .early_frame = precedes_command ? std::optional(kEarlyFrame) : std::nullopt,
                                     .length = options_.duration,
                                     .on_frame = [this](const Frame& frame) { return take_with_probes(frame); },
                                     .on_end = options_.on_end,
                                     .on_slow_driver = options_.warn});
  if (!watch) return propagate(watch);
  watch_ = std::move(*watch);
  return {};
}

Result<> MonitorSession::wait_for_first_frame(const std::stop_token& stop) { return watch_->require_first_frame(stop); }

Result<> MonitorSession::stop_sampling() {
  if (!watch_) return {};
  const std::unique_ptr<Watch> watch = std::move(watch_);
  end_ = watch->stop();
  if (recorder_) recorder_->flush();
  return watch->result();
}

void MonitorSession::look_for_fault() {
  if (!lost_gpus_ || !end_.elapsed) return;
  Frame frame = Sampler(*engine_, gpus_, query()).sample_within(kLongestLastLook);
  const auto has_xid = [](const DeviceSample& gpu) { return !gpu.xids.empty(); };
  if (std::ranges::none_of(frame.gpus, has_xid) && count_lost(frame) <= *lost_gpus_) return;
  frame.elapsed = end_.elapsed;
  frame.marks = std::exchange(end_.marks, {});
  frame.energy_readings = std::exchange(end_.energy_readings, {});
  summarizer_.add(frame);
  if (recorder_) recorder_->add(frame);
}

Summary MonitorSession::finish(const std::optional<CommandExit>& exit, bool ends_with_command,
                               const JobOutcome& outcome) {
  std::ignore = stop_sampling();
  end_.exit = exit;
  end_.ends_with_command = ends_with_command;
  end_.job.last_error = outcome.last_error;
  end_.job.was_ended_as_hung = outcome.was_ended_as_hung;
  if (probes_) {
    ProbeReports reports = probes_->finish(options_.command);
    // If sampling ended before the command did, these readings are not of the sampled time.
    if (exit && !ends_with_command) reports.allocators.clear();
    end_.job.probe = std::make_shared<const ProbeReports>(std::move(reports));
    probes_.reset();
  }
  if (recorder_) recorder_->finish(end_);
  recorder_.reset();
  Summary summary = summarizer_.finish(start_, end_);
  for (const Finding& finding : summary.findings) {
    if (options_.on_alert && finding.severity == Severity::critical && !alerts_.was_told(finding))
      options_.on_alert(finding, Alert::late);
  }
  return summary;
}

bool MonitorSession::close_recording() {
  const bool is_whole = !file_ || file_->finish();
  file_.reset();
  return is_whole;
}

bool MonitorSession::take_with_probes(const Frame& frame) {
  if (!probes_) return take(frame);
  Frame probed = frame;
  probed.probe = probes_->take_for(frame);
  return take(probed);
}

bool MonitorSession::take(const Frame& frame) {
  if (const auto ask = std::exchange(options_.before_first_frame, nullptr); ask && !ask()) return false;
  summarizer_.add(frame);
  lost_gpus_ = count_lost(frame);
  if (file_ && !recorder_) {
    recorder_.emplace([this](std::string_view bytes) { return file_->append(bytes); }, start_, options_.interval,
                      options_.most_recorded_bytes);
  }
  if (recorder_) recorder_->add(frame);
  const bool goes_on = !options_.on_frame || options_.on_frame(frame);
  if (options_.on_alert) raise_alerts(*frame.elapsed);
  return goes_on;
}

void MonitorSession::raise_alerts(Duration now) {
  for (const Finding& finding : summarizer_.present_findings(start_)) {
    const Alerts::Due due = alerts_.take(finding, now);
    if (due != Alerts::Due::no) options_.on_alert(finding, due == Alerts::Due::first ? Alert::first : Alert::reminder);
  }
}

}  // namespace gpuvane
