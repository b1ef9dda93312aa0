#include "launch/sweep/keeper/outcome.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <functional>

#include "analysis/death/last_error.h"
#include "analysis/summarizer.h"
#include "base/file_tail.h"
#include "options/metric_option.h"
#include "recording/recording.h"

namespace gpuvane {
namespace {

// The first reading is put off, so that a job which ends at once costs none.
constexpr Duration kFirstOomReading = 100ms;

// A job may outlive its killed process by about this long, as torchrun does a rank.
constexpr Duration kOomReadingPeriod = 30s;

constexpr std::string_view kOwnLineStart = "gpuvane: ";

// A monitor around the job writes to the same log.
bool is_own_line(std::string_view line) { return line.starts_with(kOwnLineStart); }

// Calls `take` with each line of the file from `offset` on, and with whether that is a line's start, as a very long
// line comes in parts. What the job's leftover processes write meanwhile is not read.
void read_log_lines(const Fd& log, long offset, const std::function<void(std::string_view, bool)>& take) {
  struct stat status{};
  if (fstat(log.get(), &status) != 0) return;
  std::string buffer(std::size_t{1} << 16, '\0');
  for (bool is_start = true; offset < status.st_size;) {
    const ssize_t count = pread(log.get(), buffer.data(), buffer.size(), offset);
    if (count <= 0) return;
    std::string_view text(buffer.data(), count);
    if (const std::size_t end = text.rfind('\n'); end != std::string_view::npos) text = text.substr(0, end + 1);
    offset += std::ssize(text);
    while (!text.empty()) {
      const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
      text.remove_prefix(line.size());
      take(line, std::exchange(is_start, line.ends_with('\n')));
    }
  }
}

std::vector<JobMetric> measure_log(const Fd& log, long start, const std::vector<OutputMetric>& metrics) {
  MetricReader reader(metrics);
  read_log_lines(log, start, [&](std::string_view line, bool is_start) {
    if (is_start && line.starts_with(kRestartLine)) reader = MetricReader(metrics);
    if (!is_start || !is_own_line(line)) reader.feed(line);
  });
  const auto values = reader.values();
  std::vector<JobMetric> found;
  found.reserve(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) found.push_back({metrics[i].name, values[i]});
  return found;
}

Result<Fd> open_to_read(const std::string& directory, JobNumber job) {
  return open_file(job_file_path(directory, job, "log"), O_RDONLY | O_NONBLOCK);
}

// A monitor that cannot start the command says why, and ends.
std::string why_not_started(std::string_view output, int status) {
  output = trim(output);
  const std::string_view line = output.substr(output.rfind('\n') + 1);
  const bool is_reason = (status == kCannotRun || status == kNotFound) && line.starts_with("gpuvane: cannot run ");
  return is_reason ? printable(line.substr(kOwnLineStart.size())) : "";
}

std::string_view last_attempt_in(std::string_view output) {
  const std::size_t restart = output.rfind(fmt::format("\n{}", kRestartLine));
  return restart == std::string_view::npos ? output : output.substr(restart + 1);
}

// The cause in the summary's `died` finding, or empty if it has none.
std::string cause_of_death(const Summary& summary) {
  const auto died = std::ranges::find(summary.findings, FindingKind::died, &Finding::kind);
  if (died == summary.findings.end()) return "";
  const auto cause = std::ranges::find(died->text_figures, "cause", &TextFigure::key);
  return cause == died->text_figures.end() ? "" : cause->text.value_or("");
}

// The verdict of the `died` finding on a run of which no sample of the GPUs was kept.
std::string judge_death(const JobEnd& end, const RecentOomKills& kills) {
  Summarizer summarizer;
  Frame before;
  before.job = std::make_shared<JobSample>(JobSample{.metrics = kills.earlier()});
  summarizer.add(before);
  return cause_of_death(summarizer.finish({}, {.exit = CommandExit{*end.status, end.run_time.value_or(0s)},
                                               .ends_with_command = true,
                                               .job = {.metrics = kills.read(), .last_error = end.last_error}}));
}

}  // namespace

RecentOomKills::RecentOomKills(const LaunchContext& context)
    : context_(context), next_(context.steady() + kFirstOomReading) {}

SteadyTime RecentOomKills::update() {
  if (context_.steady() < next_) return next_;
  const bool is_first = !groups_;
  if (is_first) groups_.emplace(context_.root, "self");
  const Metrics now = read();
  readings_ = {is_first ? now : readings_.back(), now};
  return next_ = context_.steady() + kOomReadingPeriod;
}

Metrics RecentOomKills::read() const {
  Metrics counts;
  if (!groups_) return counts;
  if (const auto count = groups_->oom_kills()) counts.set(Field::oom_kills, Value::known(*count));
  if (const auto count = context_.processes().oom_kills()) counts.set(Field::host_oom_kills, Value::known(*count));
  return counts;
}

std::vector<JobMetric> read_job_metrics(const Fd& log, long start, std::span<const std::string> metrics) {
  const auto parsed = parse_metrics(metrics);
  return parsed && !parsed->empty() ? measure_log(log, start, *parsed) : std::vector<JobMetric>();
}

void explain_failure(JobEnd& end, const Fd& log, long start, const RecentOomKills& kills) {
  if (end.ending != Ending::exited || end.status.value_or(0) == 0) return;
  const std::string tail = read_tail(log, start, kErrorTailBytes);
  const std::string_view output = last_attempt_in(tail);
  if (may_need_more_gpu_memory(output)) end.ending = Ending::out_of_memory;
  end.last_error = find_last_error(output);
  if (end.last_error.empty()) end.last_error = why_not_started(output, *end.status);
  if (end.last_error.empty()) end.last_line = find_last_line(output);
  end.cause = judge_death(end, kills);
  if (end.ending == Ending::out_of_memory && end.cause == "unknown") end.cause = "gpu_oom";
}

void add_outcome(JobEnd& end, const SweepFolder& folder, JobNumber job) {
  const auto log = open_to_read(folder.directory(), job);
  if (!log) return;
  explain_failure(end, *log, 0, RecentOomKills(folder.context()));
  end.metrics = read_job_metrics(*log, 0, folder.state().last_launch().metrics);
}

std::optional<Summary> summarize_job(const std::string& directory, JobNumber job) {
  const auto file = open_file(job_file_path(directory, job, "gpv"), O_RDONLY | O_NONBLOCK);
  if (!file) return std::nullopt;
  Summarizer summarizer;
  const auto source = [&](std::span<char> buffer) -> Result<std::size_t> {
    return read_some(file->get(), buffer).value_or(0);
  };
  const auto run = read_recording(source, summarizer);
  if (!run) return std::nullopt;
  return summarizer.finish(run->start, run->end);
}

bool lacks_cause(const JobEnd& end) { return end.cause == "unknown" || end.cause == "signal"; }

std::string recorded_cause(const Summary& summary) {
  const std::string cause = cause_of_death(summary);
  return cause == "unknown" ? "" : cause;
}

std::string records_of_new_metrics(const std::string& directory, const SweepState& state,
                                   std::span<const std::string> metrics) {
  auto wanted = parse_metrics(metrics).value_or(std::vector<OutputMetric>());
  std::erase_if(wanted, [&](const OutputMetric& metric) {
    return std::ranges::count(state.last_launch().metrics, metric.text) > 0;
  });
  std::string records;
  for (JobNumber job = 1; job <= state.size() && !wanted.empty(); ++job) {
    if (!state.job(job).end) continue;
    if (const auto log = open_to_read(directory, job)) records += metrics_record(job, measure_log(*log, 0, wanted));
  }
  return records;
}

}  // namespace gpuvane
