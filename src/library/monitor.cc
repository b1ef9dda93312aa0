#include "library/monitor.h"

#include <tuple>
#include <utility>

#include "base/text.h"
#include "base/thread.h"
#include "host/host.h"

namespace gpuvane {

std::shared_ptr<ProbeEndpoint> make_probe_endpoint(const MonitorOptions& options) {
  if (!options.probes) return nullptr;
  return std::make_shared<ProbeEndpoint>(options.interval, static_cast<bool>(options.open_memory),
                                         ProbeStart::from_within);
}

InProcessMonitor::InProcessMonitor(const MonitorOptions& options)
    : probe_(options.probe ? options.probe : make_probe_endpoint(options)),
      owns_probe_(probe_ != options.probe),
      session_(session_options(options)) {}

SessionOptions InProcessMonitor::session_options(const MonitorOptions& options) {
  const auto on_frame = [this, pass_on = options.on_frame, tracks = options.tracks_progress](const Frame& frame) {
    charts_.add(frame);
    if (pass_on) pass_on(frame);
    if (tracks) {
      const std::lock_guard lock(progress_mutex_);
      progress_.latest = std::make_shared<const Frame>(frame);
    }
    return true;
  };
  const std::function on_alert = [this](const Finding& finding, Alert alert) {
    constexpr std::size_t kMostAlerts = 100;
    const std::lock_guard lock(progress_mutex_);
    if (alert == Alert::first && progress_.alerts.size() < kMostAlerts) progress_.alerts.push_back(finding);
  };
  return {.host = host_name(),
          .command = printable(options.command),
          .interval = options.interval,
          .fields = options.fields,
          .marks = marks_,
          .job =
              JobOptions{
                  .tree = {.command = options.job_pid}, .open_memory = options.open_memory, .keeps_files_open = false},
          .probe = probe_,
          .reads_final_energy = true,
          .shares_engine = true,
          .warn = [this](std::string_view message) { warnings_.emplace_back(message); },
          .on_alert = options.tracks_progress ? on_alert : nullptr,
          .on_frame = on_frame};
}

Result<std::unique_ptr<InProcessMonitor>> InProcessMonitor::start(const MonitorOptions& options,
                                                                  const std::stop_token& stop) {
  std::unique_ptr<InProcessMonitor> monitor(new InProcessMonitor(options));
  MonitorSession& session = monitor->session_;
  if (const auto& path = options.recording_path) {
    if (const auto opened = session.open_recording(*path, options.overwrites); !opened) return propagate(opened);
  }
  const auto engine =
      options.driver_program ? isolated_engine(*options.driver_program, options.job_pid, stop) : process_engine(stop);
  if (!engine) return propagate(engine);
  const auto gpus = (*engine)->select(options.gpus);
  if (!gpus) return propagate(gpus);
  if (const auto started = session.start_sampling(**engine, {.indices = *gpus}); !started) return propagate(started);
  if (const auto sampled = session.wait_for_first_frame(stop); !sampled) return propagate(sampled);
  monitor->is_running_ = true;
  return monitor;
}

// A monitor that is dropped still completes its recording. Nobody is left to be told if that fails.
InProcessMonitor::~InProcessMonitor() {
  if (is_running_) std::ignore = catch_exceptions([&] { finish(); });
}

RunProgress InProcessMonitor::take_progress() {
  const std::lock_guard lock(progress_mutex_);
  return {progress_.latest, std::exchange(progress_.alerts, {})};
}

std::shared_ptr<const RunReport> InProcessMonitor::finish(std::string_view last_error) {
  const std::lock_guard lock(finishing_);
  if (report_) return report_;
  is_running_ = false;
  if (const auto sampled = session_.stop_sampling(); !sampled) warnings_.push_back(sampled.error().message);
  const JobOutcome outcome{.last_error = printable(last_error)};
  RunReport report{.summary = session_.finish(std::nullopt, /*ends_with_command=*/false, outcome),
                   .series = charts_.finish(),
                   .source = host_name()};
  session_.close_recording();
  if (owns_probe_) probe_->remove();
  report.warnings = std::move(warnings_);
  return report_ = std::make_shared<const RunReport>(std::move(report));
}

}  // namespace gpuvane
