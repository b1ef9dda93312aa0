#include "launch/sweep/journal/state.h"

#include <algorithm>

#include "base/units.h"
#include "launch/sweep/plan/widening.h"
#include "options/metric_option.h"

namespace gpuvane {
namespace {

constexpr std::string_view kJournalName = "gpuvane-sweep";
constexpr int kJournalVersion = 1;

// A job that is lost this many times has failed. Otherwise one that crashes its machine would be run again for ever.
constexpr int kMostLosses = 10;

std::string number_field(std::optional<double> number) { return number ? format_number(*number) : ""; }
std::string time_field_of(WallTime time) { return format_number(to_seconds(time.time_since_epoch())); }

// "loss=0.25 accuracy=", with every digit of each value.
std::string metrics_field(std::span<const JobMetric> metrics) {
  std::string text;
  for (const auto& [name, value] : metrics)
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, value ? fmt::to_string(*value) : "");
  return text;
}

void merge_metrics(std::string_view field, std::vector<JobMetric>& metrics) {
  for (const std::string_view item : split(field, ' ')) {
    const auto parts = split(item, '=');
    if (parts.size() != 2) continue;
    std::erase_if(metrics, [&](const JobMetric& known) { return known.name == parts[0]; });
    if (const auto value = parse_quantity(parts[1])) metrics.push_back({std::string(parts[0]), value->number});
  }
}

// Adds the journal's figures and times to what MessageFields reads. A field that is missing or empty is unknown.
class RecordFields : public MessageFields {
 public:
  using MessageFields::MessageFields;

  std::optional<double> number(std::size_t position) const {
    constexpr double kLargest = 9e9;  // keeps a time within the clocks' range, and sums of them within a Duration
    const auto quantity = parse_quantity(text(position));
    if (!quantity || !quantity->unit.empty() || quantity->number < 0) return std::nullopt;
    return std::min(quantity->number, kLargest);
  }

  WallTime time(std::size_t position) const { return WallTime(from_seconds(number(position).value_or(0))); }
};

Launch read_launch(const JournalRecord& record) {
  const RecordFields fields(record);
  Launch launch{fields.time(1), printable(fields.text(2)), std::string(fields.text(3))};
  for (std::size_t i = 4; i + 1 < record.size(); i += 2) launch.options[record[i]] = record[i + 1];
  launch.retries = parse_integer<int>(trim(launch.option("retries"))).value_or(0);
  if (const auto timeout = parse_interval(launch.option("job-timeout"))) launch.job_timeout = *timeout;
  Arguments stored;
  for (const auto& [name, value] : launch.options) stored.settings[name].value = value;
  launch.diagnosis = read_diagnosis_options(stored).value_or(DiagnosisOptions());
  if (const auto metrics = stored.text("metric"); metrics && !metrics->empty()) {
    for (const std::string_view metric : split(*metrics, '\n')) launch.metrics.emplace_back(metric);
  }
  return launch;
}

// A metric's column stays in the table, so later jobs must fill it even if their launch does not name it again.
void keep_earlier_metrics(std::span<const std::string> earlier, std::vector<std::string>& metrics) {
  for (const std::string& metric : earlier) {
    if (std::ranges::count(metrics, metric) > 0) continue;
    metrics.push_back(metric);
    if (!parse_metrics(metrics)) metrics.pop_back();  // its name has a new meaning, or there are too many
  }
}

JobState count_ending(SweepJob& job) {
  const JobEnd& end = *job.end;
  if (end.ending == Ending::exited && end.status == 0) return JobState::done;
  if (job.is_cancelled) return JobState::cancelled;
  if (end.ending == Ending::interrupted || (end.ending == Ending::lost && ++job.losses < kMostLosses))
    return JobState::pending;
  if (job.outgrew_its_reservation()) {
    job.outgrown_mib = std::max(job.outgrown_mib, job.start->reserved_mib);
  } else {
    ++job.failures;
  }
  return JobState::failed;
}

}  // namespace

JobGpus JobGpus::parse(std::string_view text) {
  JobGpus gpus{printable(text)};
  for (const std::string_view item : split(text, ',')) {
    if (const auto index = parse_integer<int>(item)) gpus.indices.push_back(*index);
  }
  return gpus;
}

std::optional<double> JobEnd::metric(std::string_view name) const {
  const auto found = std::ranges::find(metrics, name, &JobMetric::name);
  return found == metrics.end() ? std::nullopt : found->value;
}

void add_metric_name(std::string_view metric, std::vector<std::string>& names) {
  const std::string name = printable(metric.substr(0, metric.find('=')));
  if (std::ranges::count(names, name) == 0) names.push_back(name);
}

std::string plan_records(const Plan& plan) {
  const auto listed = [](JournalRecord record, const std::vector<std::string>& items) {
    record.insert(record.end(), items.begin(), items.end());
    return encode_message(record);
  };
  std::string text = encode_message({std::string(kJournalName), std::to_string(kJournalVersion)});
  for (const Parameter& parameter : plan.parameters) text += listed({"parameter", parameter.name}, parameter.values);
  if (!plan.command.empty()) text += listed({"command"}, plan.command);
  for (const std::string& line : plan.shell_lines) text += encode_message({"shell", line});
  const std::size_t jobs = plan.additions.empty() ? plan.size() : plan.additions.front().first_job - 1;
  text += encode_message({"jobs", std::to_string(jobs)});
  for (const PlanAddition& addition : plan.additions) text += addition_record(addition);
  return text;
}

// The record holds the whole grid, and the reader works out which of its jobs are new. So two processes that add the
// same jobs at the same time add them once.
std::string addition_record(const PlanAddition& addition) {
  JournalRecord record{"more"};
  const auto add_list = [&](const std::vector<std::string>& items) {
    record.push_back(std::to_string(items.size()));
    record.insert(record.end(), items.begin(), items.end());
  };
  add_list(addition.shell_lines);
  for (const Parameter& parameter : addition.parameters) add_list(parameter.values);
  return encode_message(record);
}

std::string launch_record(const Launch& launch) {
  JournalRecord record{"launch", time_field_of(launch.time), launch.host, launch.directory};
  for (const auto& [name, value] : launch.options) record.insert(record.end(), {name, value});
  return encode_message(record) + encode_message({"reads-more"});
}

std::string start_record(JobNumber job, const JobStart& start) {
  return encode_message({"start", std::to_string(job), time_field_of(start.time), std::to_string(start.keeper),
                         start.gpus.text, number_field(start.reserved_mib), start.node});
}

std::string process_record(JobNumber job, const CommandProcess& command) {
  return encode_message(
      {"process", std::to_string(job), std::to_string(command.pid), std::to_string(command.start_ticks)});
}

std::string end_record(JobNumber job, const JobEnd& end) {
  return encode_message({"end", std::to_string(job), std::string(kEndingNames.name(end.ending)),
                         number_field(end.status), end.run_time ? number_field(to_seconds(*end.run_time)) : "",
                         end.cause, end.last_error, end.last_line, metrics_field(end.metrics)});
}

std::string metrics_record(JobNumber job, std::span<const JobMetric> metrics) {
  return encode_message({"metrics", std::to_string(job), metrics_field(metrics)});
}

std::string usage_record(JobNumber job, const JobUsage& usage) {
  return encode_message({"usage", std::to_string(job), number_field(usage.peak_mib),
                         number_field(usage.utilization_percent), number_field(usage.energy_j)});
}

std::string cause_record(JobNumber job, std::string_view cause) {
  return encode_message({"cause", std::to_string(job), std::string(cause)});
}

std::string cancel_record(JobNumber job) { return encode_message({"cancel", std::to_string(job)}); }

std::string left_out_record(JobNumber job) { return encode_message({"cancel", std::to_string(job), "left-out"}); }

std::string retry_record(JobNumber job) { return encode_message({"retry", std::to_string(job)}); }

std::string excuse_record(JobNumber job) { return encode_message({"excuse", std::to_string(job)}); }

std::string submit_record(const std::string& tag, std::span<const JobNumber> jobs) {
  JournalRecord record{"submit", tag};
  for (const JobNumber job : jobs) record.push_back(std::to_string(job));
  return encode_message(record);
}

std::string array_record(const std::string& tag, const std::string& array_id) {
  return encode_message({"array", tag, array_id});
}

std::string withdraw_record(JobNumber job) { return encode_message({"withdraw", std::to_string(job)}); }

std::string settled_record(JobNumber job) { return encode_message({"settled", std::to_string(job)}); }

JobEnd read_end(const JournalRecord& record) {
  const RecordFields fields(record);
  JobEnd end{kEndingNames.find(fields.text(2)).value_or(Ending::exited), fields.integer(3)};
  if (const auto seconds = fields.number(4)) end.run_time = from_seconds(*seconds);
  end.cause = printable(fields.text(5));
  end.last_error = printable(fields.text(6));
  end.last_line = printable(fields.text(7));
  merge_metrics(fields.text(8), end.metrics);
  return end;
}

Result<std::optional<JobNumber>> SweepState::apply(const JournalRecord& record) {
  if (!has_plan()) return apply_to_plan(record).map([] { return std::optional<JobNumber>(); });
  if (record.front() == "launch") {
    apply_launch(read_launch(record));
    return std::nullopt;
  }
  if (record.front() == "more") {
    apply_addition(record);
    return std::nullopt;
  }
  if (record.front() == "reads-more") last_launch_.runs_added_jobs = true;
  const bool is_of_slurm = apply_to_submissions(record);
  const auto number = RecordFields(record).integer<JobNumber>(1);
  if (!number || *number == 0 || *number > size_) return std::nullopt;
  if (is_of_slurm) return number;
  if (jobs_.size() < *number) jobs_.resize(*number);
  SweepJob& job = jobs_[*number - 1];
  --counts_.at(static_cast<std::size_t>(job.state));
  awaiting_retry_ -= will_be_retried(job) ? 1 : 0;
  apply_to_job(record, job);
  awaiting_retry_ += will_be_retried(job) ? 1 : 0;
  ++counts_.at(static_cast<std::size_t>(job.state));
  apply_to_commands(record, *number);
  return number;
}

const SweepJob& SweepState::job(JobNumber number) const {
  static const SweepJob untouched;
  return number <= jobs_.size() ? jobs_[number - 1] : untouched;
}

bool SweepState::will_be_retried(const SweepJob& job) const {
  return job.state == JobState::failed && !job.is_cancelled && !last_launch_.runs_once() &&
         (job.outgrew_its_reservation() || job.failures <= last_launch_.retries);
}

std::optional<Duration> SweepState::mean_run_time() const {
  return timed_jobs_ == 0 ? std::nullopt : std::optional(total_run_time_ / timed_jobs_);
}

Result<> SweepState::apply_to_plan(const JournalRecord& record) {
  const RecordFields fields(record);
  const std::string& kind = record.front();
  if (!std::exchange(has_version_, true)) {
    if (kind != kJournalName || !fields.integer(1)) return bad_input("this is not a sweep's journal");
    if (fields.integer(1) > kJournalVersion)
      return bad_input("it is of version {}, for a newer gpuvane; this one reads version {}", record[1],
                       kJournalVersion);
  } else if (kind == "parameter" && record.size() > 1) {
    plan_.parameters.push_back({record[1], {record.begin() + 2, record.end()}});
  } else if (kind == "command") {
    plan_.command.assign(record.begin() + 1, record.end());
  } else if (kind == "shell") {
    plan_.shell_lines.emplace_back(fields.text(1));
  } else if (kind == "jobs") {
    if (!plan_.check() || parse_integer<std::size_t>(fields.text(1)) != plan_.size())
      return bad_input("its list of jobs is damaged");
    counts_.front() = size_ = plan_.size();
  }
  return {};
}

// An addition that is damaged, or would take the sweep past its limit, adds nothing.
void SweepState::apply_addition(const JournalRecord& record) {
  std::span rest = std::span(record).subspan(1);
  const auto take_list = [&] {
    const auto count = rest.empty() ? std::nullopt : parse_integer<std::size_t>(rest.front());
    const bool is_whole = count && *count < rest.size();
    const auto items = is_whole ? rest.subspan(1, *count) : rest.first(0);
    rest = rest.subspan(is_whole ? *count + 1 : rest.size());
    return std::vector(items.begin(), items.end());
  };
  Plan given{.command = plan_.command, .shell_lines = take_list()};
  for (const Parameter& parameter : plan_.parameters) given.parameters.push_back({parameter.name, take_list()});
  if (!given.check()) return;
  auto addition = find_addition(plan_, given);
  if (!addition || addition->positions.empty()) return;
  counts_.front() += addition->positions.size();
  plan_.additions.push_back(std::move(*addition));
  size_ = plan_.size();
}

void SweepState::apply_launch(Launch launch) {
  keep_earlier_metrics(last_launch_.metrics, launch.metrics);
  const int retries_before = std::exchange(last_launch_, std::move(launch)).retries;
  if (last_launch_.retries != retries_before)
    awaiting_retry_ = std::ranges::count_if(jobs_, [&](const SweepJob& job) { return will_be_retried(job); });
  for (const std::string& metric : last_launch_.metrics) add_metric_name(metric, metric_names_);
}

bool SweepState::apply_to_submissions(const JournalRecord& record) {
  const RecordFields fields(record);
  const std::string& kind = record.front();
  const auto job_at = [&](std::size_t position) { return fields.integer<JobNumber>(position).value_or(0); };
  if (kind == "submit") {
    for (std::size_t i = 2; i < record.size(); ++i) {
      if (job_at(i) >= 1 && job_at(i) <= size_) submissions_[job_at(i)] = {record[1], i - 2};
    }
  } else if (kind == "array") {
    for (auto& [job, submission] : submissions_) {
      if (submission.tag == fields.text(1)) submission.array_id = printable(fields.text(2));
    }
  } else if (kind == "withdraw") {
    if (submissions_.contains(job_at(1))) submissions_[job_at(1)].is_withdrawn = true;
  } else if (kind == "settled") {
    submissions_.erase(job_at(1));
  } else {
    return false;
  }
  return true;
}

void SweepState::apply_to_commands(const JournalRecord& record, JobNumber number) {
  const RecordFields fields(record);
  const std::string& kind = record.front();
  if (kind == "start" || kind == "end") commands_.erase(number);
  // The pid is later signalled as a process group, and kill(-1) would signal every process.
  if (kind == "process" && job(number).state == JobState::running && fields.integer(2) > 1)
    commands_[number] = {*fields.integer(2), fields.integer<std::uint64_t>(3).value_or(0)};
}

void SweepState::apply_to_job(const JournalRecord& record, SweepJob& job) {
  const RecordFields fields(record);
  const std::string& kind = record.front();
  if (kind == "start") {
    job.state = JobState::running;
    job.start = {fields.time(2), fields.integer(3).value_or(0), JobGpus::parse(fields.text(4)), fields.number(5),
                 printable(fields.text(6))};
    job.end.reset();
    job.usage = {};
    ++job.attempts;
  } else if (kind == "end") {
    job.end = read_end(record);
    job.state = count_ending(job);
    const bool has_begun = job.end->status || !commands_.empty();
    if (job.state == JobState::pending && has_begun && last_launch_.runs_once()) job.state = JobState::failed;
    if (job.state != JobState::done || !job.end->run_time) return;
    constexpr Duration kLongestCounted = 1000h;  // so that the sum over a million jobs cannot overflow
    total_run_time_ += std::min<Duration>(*job.end->run_time, kLongestCounted);
    ++timed_jobs_;
  } else if (kind == "usage") {
    job.usage = {fields.number(2), fields.number(3), fields.number(4)};
  } else if (kind == "metrics" && job.end) {
    merge_metrics(fields.text(2), job.end->metrics);
  } else if (kind == "cause" && job.end) {
    job.end->cause = printable(fields.text(2));
  } else if (kind == "excuse") {
    job.failures = std::max(job.failures - 1, 0);
  } else if (kind == "cancel") {
    job.is_cancelled = true;
    job.is_left_out = fields.text(2) == "left-out";
    if (job.state == JobState::pending) job.state = JobState::cancelled;
  } else if (kind == "retry") {
    job.is_cancelled = job.is_left_out = false;
    job.failures = job.losses = 0;
    if (job.state != JobState::running) job.state = JobState::pending;
  }
}

}  // namespace gpuvane
