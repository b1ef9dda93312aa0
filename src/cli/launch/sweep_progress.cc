#include "cli/launch/sweep_progress.h"

#include "base/duration_text.h"
#include "base/units.h"
#include "cli/console.h"
#include "report/sweep/job_table.h"

namespace gpuvane {
namespace {

std::string progress_text(const SweepProgress& progress, bool with_running) {
  std::string text = fmt::format("{}/{} done", progress.done, progress.total);
  if (progress.failed > 0) text += fmt::format(", {} failed", progress.failed);
  if (with_running) text += fmt::format(", {} running", progress.running);
  if (progress.time_left >= 1s)
    text +=
        fmt::format(", about {} left", format_duration(std::chrono::round<std::chrono::seconds>(*progress.time_left)));
  return text;
}

std::string what_became_of(const SweepJob& job, bool runs_again) {
  const std::string time = job.end && job.end->run_time ? format_duration(*job.end->run_time) : "";
  const std::string where = job.start ? " on GPU " + describe_gpus(*job.start) : "";
  if (job.state == JobState::done) return fmt::format("done in {}{}", time, where);
  if (job.state == JobState::cancelled || !job.end) return "cancelled";
  if (job.state == JobState::pending) return describe_ending(*job.end) + ", and stays to be run";
  const std::string failed =
      fmt::format("failed{}{}: {}", time.empty() ? "" : " after " + time, where, describe_ending(*job.end));
  const char* const retry = job.outgrew_its_reservation() ? "; retrying with a larger reservation" : "; retrying";
  return failed + (runs_again ? retry : "");
}

}  // namespace

void SweepProgressPrinter::on_job_end(JobNumber number, const SweepJob& job, bool runs_again,
                                      const SweepProgress& progress) {
  std::string line = fmt::format("job {} {}", number, what_became_of(job, runs_again));
  if (!line_.is_shown()) line += fmt::format(" ({})", progress_text(progress, false));
  if (job.state == JobState::failed && !runs_again) {
    if (!job.end->last_error.empty()) line += "\n  " + job.end->last_error;
    line += "\n  see " + printable(job_file_path(folder_.directory(), number, "log"));
  }
  on_message(line);
}

void SweepProgressPrinter::on_progress(const SweepProgress& progress) {
  if (!line_.is_shown()) return;
  line_.draw(fmt::format("{} {}", ProgressLine::bar(progress.done + progress.failed, progress.total),
                         progress_text(progress, true)));
}

void SweepProgressPrinter::on_message(const std::string& message) {
  line_.draw("");
  say(message);
}

}  // namespace gpuvane
