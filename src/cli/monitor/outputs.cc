#include "cli/monitor/outputs.h"

#include <unistd.h>

#include "cli/console.h"
#include "report/summary/summary_report.h"

namespace gpuvane {

MonitorOutputs::MonitorOutputs(const MonitorSettings& settings, std::optional<int> summary_stream,
                               KeepSummary keep_summary)
    : settings_(settings),
      layout_{.format = settings.format, .columns = settings.fields},
      summary_output_(summary_stream),
      keep_summary_(std::move(keep_summary)) {}

Result<> MonitorOutputs::open_files(bool must_go_on) {
  const auto excuse = [&](const Error& error, std::string_view consequence) -> Result<> {
    if (!must_go_on) return tl::unexpected(error);
    warn(fmt::format("{}; {}", error.message, consequence));
    return {};
  };
  if (settings_.recording_path) {
    auto opened =
        RecordingFile::open(*settings_.recording_path, settings_.overwrites, warn).map([&](RecordingFile file) {
          recording_file_.emplace(std::move(file));
        });
    if (!opened) opened = excuse(opened.error(), "there will be no recording");
    if (!opened) return opened;
  }
  if (!settings_.summary_path) return {};
  auto file = Output::open(settings_.summary_path, Privacy::personal);
  if (!file) return excuse(file.error(), "the summary will go to stderr");
  summary_output_ = std::move(*file);
  return {};
}

void MonitorOutputs::begin(const RunStart& start) {
  layout_.host = start.host;
  if (!recording_file_) return;
  recorder_.emplace([this](std::string_view bytes) { return recording_file_->append(bytes); }, start,
                    settings_.interval);
}

bool MonitorOutputs::add(const Frame& frame) {
  const bool is_first = !std::exchange(has_frames_, true);
  if (recorder_) recorder_->add(frame);
  if (!settings_.prints_samples) return true;

  const auto delivered =
      write_output(STDOUT_FILENO, (is_first ? format_header(layout_) : "") + format_samples(layout_, frame));
  if (!delivered) result_ = propagate(delivered);
  reader_has_gone_ = delivered && !*delivered;
  return delivered.value_or(false);
}

void MonitorOutputs::flush() {
  if (recorder_) recorder_->flush();
}

Result<> MonitorOutputs::finish(const Summary& summary) {
  if (recorder_ && has_frames_) recorder_->finish(summary.end);
  const std::string markdown = summary_markdown(summary);
  if (const auto kept = keep_summary_ ? keep_summary_(markdown) : Result<>(); !kept)
    rescue_summary(kept.error(), markdown);
  // A closed pipe ends quietly.
  if (!summary_output_ || (reader_has_gone_ && !summary_output_->is_file())) return result_;

  const bool follows_samples = has_frames_ && settings_.prints_samples && summary_output_->shares_stdout();
  const std::string text =
      extension_of(settings_.summary_path) == "json" ? summary_json(summary) : (follows_samples ? "\n" : "") + markdown;
  if (const auto written = summary_output_->write(text); !written) rescue_summary(written.error(), text);
  return result_;
}

// It may be all that there is of a week's run, so if it cannot go where it should, it goes to stderr.
void MonitorOutputs::rescue_summary(const Error& error, const std::string& text) {
  std::ignore = write_all(STDERR_FILENO, text);
  if (result_) result_ = tl::unexpected(error);
}

}  // namespace gpuvane
