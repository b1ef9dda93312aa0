#include "library/monitor.h"

#include "base/text.h"
#include "host/host.h"

namespace gpuvane {

Monitor::Monitor(const MonitorOptions& options)
    : start_{.host = host_name(), .command = printable(options.command)}, interval_(options.interval) {}

Result<std::unique_ptr<Monitor>> Monitor::start(const MonitorOptions& options, const std::stop_token& stop) {
  std::unique_ptr<Monitor> monitor(new Monitor(options));
  Monitor* const self = monitor.get();
  if (const auto& path = options.recording_path) {
    if (!RecordingFile::check_is_free(*path, options.overwrites)) {
      return bad_input("{} exists; choose another name, or pass overwrite=True", printable(*path));
    }
    auto file = RecordingFile::open(*path, options.overwrites,
                                    [self](std::string_view message) { self->warnings_.emplace_back(message); });
    if (!file) return propagate(file);
    self->file_.emplace(std::move(*file));
  }
  const auto take = [self](const Frame& frame) {
    self->take(frame);
    return true;
  };
  auto watch = start_watch(options.gpus,
                           {.query = {.fields = kSummaryFields | options.fields, .processes = true},
                            .host_load = true,
                            .marks = self->marks_,
                            .period = options.interval,
                            .on_frame = take},
                           stop);
  if (!watch) return propagate(watch);
  self->watch_ = std::move(*watch);
  return monitor;
}

Monitor::~Monitor() {
  if (watch_) finish();
}

std::shared_ptr<const RunReport> Monitor::finish() {
  const std::lock_guard lock(finishing_);
  if (report_) return report_;
  const RunEnd end = std::exchange(watch_, nullptr)->stop();
  if (recorder_) {
    recorder_->finish(end);
    file_->finish();
  }
  recorder_.reset();
  file_.reset();
  RunReport report = reporter_.finish(start_, end);
  report.source = start_.host;
  report.warnings = std::move(warnings_);
  return report_ = std::make_shared<const RunReport>(std::move(report));
}

void Monitor::take(const Frame& frame) {
  reporter_.add(frame);
  if (!file_) return;
  // Not before the first frame: a start that fails must leave an existing file whole.
  if (!recorder_) recorder_.emplace([this](std::string_view bytes) { return file_->append(bytes); }, start_, interval_);
  recorder_->add(frame);
}

}  // namespace gpuvane
