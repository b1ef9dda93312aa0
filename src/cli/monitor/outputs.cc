#include "cli/monitor/outputs.h"

#include <unistd.h>

#include "cli/console.h"
#include "monitor/slurm_step.h"
#include "process/detach.h"
#include "report/summary/summary_report.h"

namespace gpuvane {

MonitorOutputs::MonitorOutputs(const MonitorSettings& settings, std::optional<int> summary_stream,
                               KeepSummary keep_summary)
    : settings_(settings),
      layout_{.format = settings.format, .columns = settings.fields, .host = node_name()},
      summary_output_(summary_stream),
      keep_summary_(std::move(keep_summary)) {}

Result<> MonitorOutputs::open_summary_file() {
  if (!settings_.summary_path) return {};
  auto file = Output::open(settings_.summary_path, Privacy::personal);
  if (!file) return propagate(file);
  summary_output_ = std::move(*file);
  return {};
}

bool MonitorOutputs::print_samples(const Frame& frame) {
  const bool is_first = !std::exchange(has_frames_, true);
  if (!settings_.prints_samples) return true;

  return note_delivery(samples_.write((is_first ? format_header(layout_) : "") + format_samples(layout_, frame)));
}

bool MonitorOutputs::note_delivery(const Result<bool>& delivered) {
  if (!delivered) result_ = propagate(delivered);
  reader_has_gone_ |= delivered && !*delivered;
  return delivered.value_or(false);
}

void MonitorOutputs::finish_samples(const std::function<bool()>& should_stop) {
  if (!settings_.prints_samples) return;
  note_delivery(samples_.drain(should_stop));
  if (samples_.is_stalled()) {
    // The summary must not wait behind the samples either.
    if (summary_output_ && summary_output_->shares_stdout()) summary_output_.emplace(STDERR_FILENO);
    if (Output(STDERR_FILENO).shares_stdout()) discard_stream(STDERR_FILENO);
    warn("the last samples were not printed, because nobody read them in time");
  } else if (samples_.dropped_samples() > 0) {
    warn(fmt::format("{} could not be printed, because the reader fell behind",
                     count_of(samples_.dropped_samples(), "sample")));
  }
}

void MonitorOutputs::print_summary(const Summary& summary) {
  const std::string markdown = summary_markdown(summary);
  if (const auto kept = keep_summary_ ? keep_summary_(markdown) : Result<>(); !kept)
    rescue_summary(kept.error(), markdown);
  // If the reader of the samples has closed the pipe, as `head` does, we end quietly.
  if (!summary_output_ || (reader_has_gone_ && !summary_output_->is_file())) return;

  const bool follows_samples = has_frames_ && settings_.prints_samples && summary_output_->shares_stdout();
  const bool is_json = format_for_path(settings_.summary_path.value_or(""), kSummaryFormats) == OutputFormat::json;
  const std::string text = is_json ? summary_json(summary) : (follows_samples ? "\n" : "") + markdown;
  if (const auto written = summary_output_->write(text); !written) rescue_summary(written.error(), text);
}

// The summary may be all that is left of a week's run. So if it cannot go where it should, it goes to stderr.
void MonitorOutputs::rescue_summary(const Error& error, const std::string& text) {
  std::ignore = write_all(STDERR_FILENO, text);
  if (result_) result_ = tl::unexpected(error);
}

}  // namespace gpuvane
