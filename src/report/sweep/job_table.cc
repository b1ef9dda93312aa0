#include "report/sweep/job_table.h"

#include <algorithm>
#include <numeric>

#include <fmt/ranges.h>

#include "base/duration_text.h"
#include "base/text.h"
#include "report/cells.h"
#include "report/sweep/sweep_table.h"
#include "text/escape.h"
#include "text/json_writer.h"
#include "text/table.h"

namespace gpuvane {
namespace {

constexpr std::size_t kCauseWidth = 11;  // "gpu_fault" and a gap

std::string job_csv_line(const std::vector<std::string>& cells) { return fmt::format("{}\n", fmt::join(cells, ",")); }

// csv_cell() guards text that a spreadsheet would take for a formula. A number such as -0.1 must stay as it is.
std::string parameter_csv_cell(std::string_view value) {
  const auto quantity = parse_quantity(value);
  return quantity && quantity->unit.empty() ? printable(value) : csv_cell(printable(value));
}

struct JobRow {
  JobRow(const SweepFolder& folder, JobNumber job_number)
      : number(job_number), job(folder.state().job(job_number)), state(folder.state_of(job_number)) {
    will_retry = folder.state().will_be_retried(job);
    if (job.end) run_time = job.end->run_time;
    if (state == JobState::running) run_time = folder.age_of(number);
  }

  std::optional<double> status() const { return job.end ? job.end->status : std::nullopt; }
  std::string_view ending() const { return job.end ? kEndingNames.name(job.end->ending) : ""; }
  JobGpus gpus() const { return job.start ? job.start->gpus : JobGpus(); }
  std::optional<double> metric(std::string_view name) const { return job.end ? job.end->metric(name) : std::nullopt; }

  // Its texts are empty unless the job has failed.
  const JobEnd& failure() const {
    static const JobEnd none;
    return state == JobState::failed ? *job.end : none;
  }

  JobNumber number;
  const SweepJob& job;
  JobState state;
  bool will_retry = false;
  std::optional<Duration> run_time;
};

bool has_several_lines(const Plan& plan) {
  const auto has_several = [](const auto& grid) { return grid.shell_lines.size() > 1; };
  return has_several(plan) || std::ranges::any_of(plan.additions, has_several);
}

std::string job_state_cell(const JobRow& row) {
  const bool is_special = row.state == JobState::failed && row.job.end->ending != Ending::exited;
  const std::string text = is_special ? describe_ending(*row.job.end) : std::string(kJobStateNames.name(row.state));
  if (row.will_retry) return text + " (to be retried)";
  return row.job.attempts > 1 ? fmt::format("{} (try {})", text, row.job.attempts) : text;
}

// The cause, and then the error.
std::string failure_text(const JobEnd& end) {
  const std::string error = end.last_line.empty() ? end.last_error : "last line: " + end.last_line;
  return error.empty() ? end.cause : pad(end.cause, kCauseWidth, Align::left) + error;
}

std::string metric_cell(const JobRow& row, std::string_view name) {
  if (const auto value = row.metric(name)) return fmt::to_string(*value);
  return row.job.end ? std::string(kUnknown) : "";
}

std::string jobs_as_text(const SweepFolder& folder, const std::vector<JobNumber>& jobs, std::size_t width) {
  const Plan& plan = folder.state().plan();
  const bool shows_command = has_several_lines(plan) || plan.parameters.empty();
  const std::vector<std::string>& metrics = folder.state().metric_names();
  std::vector<Table::Column> columns{{"JOB", Align::right}};
  for (const Parameter& parameter : plan.parameters) columns.push_back({parameter.name, Align::left, /*shrinks=*/true});
  for (const std::string& name : metrics) columns.push_back({name, Align::right});
  columns.insert(columns.end(), {{"GPU"},
                                 {"STATE"},
                                 {"EXIT", Align::right},
                                 {"TIME", Align::right},
                                 {"PEAK MEM", Align::right},
                                 {"UTIL", Align::right},
                                 {"ENERGY", Align::right}});
  if (shows_command) columns.push_back({.title = "COMMAND", .shrinks = true, .holds_commands = true});

  Table table(std::move(columns));
  std::vector<std::string> errors;
  for (const JobNumber number : jobs) {
    const JobRow row(folder, number);
    const JobUsage& usage = row.job.usage;
    std::vector<std::string> cells{std::to_string(number)};
    for (const std::string_view value : plan.values_of(number)) cells.push_back(printable(value));
    for (const std::string& name : metrics) cells.push_back(metric_cell(row, name));
    cells.insert(cells.end(), {row.job.start ? describe_gpus(*row.job.start) : "", job_state_cell(row),
                               number_or_blank(row.status()), row.run_time ? format_duration(*row.run_time) : ""});
    if (row.job.end)
      cells.insert(cells.end(), {with_unit(usage.peak_mib, "MiB"), with_unit(usage.utilization_percent, "%"),
                                 energy_cell(usage.energy_j)});
    cells.resize(cells.size() + (row.job.end ? 0 : 3));
    if (shows_command) cells.push_back(printable(plan.line_of(number)));
    table.add(std::move(cells));
    errors.push_back(failure_text(row.failure()));
  }
  return table_with_notes(table, pad("CAUSE", kCauseWidth, Align::left) + "ERROR", errors, width);
}

std::string jobs_as_csv(const SweepFolder& folder, const std::vector<JobNumber>& jobs) {
  const Plan& plan = folder.state().plan();
  std::vector<std::string> cells{"job"};
  for (const Parameter& parameter : plan.parameters) cells.push_back(csv_cell(parameter.name));
  cells.emplace_back(
      "node,gpus,state,ending,exit_status,attempts,duration_s,peak_memory_mib,utilization_percent,energy_j,command,"
      "cause,last_error,last_line");
  // The prefix keeps a metric apart from a parameter or a column of the same name.
  for (const std::string& name : folder.state().metric_names()) cells.push_back(csv_cell("metrics." + name));
  std::string text = job_csv_line(cells);
  for (const JobNumber number : jobs) {
    const JobRow row(folder, number);
    const JobUsage& usage = row.job.usage;
    cells = {std::to_string(number)};
    for (const std::string_view value : plan.values_of(number)) cells.push_back(parameter_csv_cell(value));
    cells.insert(
        cells.end(),
        {csv_cell(row.job.start ? row.job.start->node : ""), csv_cell(row.gpus().text),
         std::string(kJobStateNames.name(row.state)), std::string(row.ending()), number_or_blank(row.status()),
         std::to_string(row.job.attempts), row.run_time ? number_or_blank(to_seconds(*row.run_time)) : "",
         number_or_blank(usage.peak_mib), number_or_blank(usage.utilization_percent), number_or_blank(usage.energy_j),
         csv_cell(printable(plan.line_of(number))), csv_cell(row.failure().cause), csv_cell(row.failure().last_error),
         csv_cell(row.failure().last_line)});
    for (const std::string& name : folder.state().metric_names())
      cells.push_back(row.metric(name) ? metric_cell(row, name) : "");
    text += job_csv_line(cells);
  }
  return text;
}

void write_job(JsonWriter& json, const SweepFolder& folder, const JobRow& row) {
  const Plan& plan = folder.state().plan();
  const SweepJob& job = row.job;
  json.integer("job", row.number);
  json.object("params", [&] {
    const auto values = plan.values_of(row.number);
    for (std::size_t i = 0; i < values.size(); ++i) json.string(plan.parameters[i].name, printable(values[i]));
  });
  json.string_or_null("command", printable(plan.line_of(row.number)));
  json.string_or_null("state", kJobStateNames.name(row.state));
  json.string_or_null("ending", row.ending());
  json.number("exit_status", row.status());
  json.string_or_null("cause", row.failure().cause);
  json.string_or_null("last_error", row.failure().last_error);
  json.string_or_null("last_line", row.failure().last_line);
  json.object("metrics", [&] {
    for (const std::string& name : folder.state().metric_names()) json.exact(name, row.metric(name));
  });
  json.integer("attempts", job.attempts);
  json.boolean("will_retry", row.will_retry);
  json.array("gpus", row.gpus().indices, [&](int index) { json.integer("", index); });
  json.string_or_null("node", job.start ? job.start->node : "");
  json.number("claim_mib", job.start ? job.start->reserved_mib : std::nullopt);
  json.time("start", job.start ? std::optional(job.start->time) : std::nullopt);
  json.seconds("duration_s", row.run_time);
  json.number("peak_memory_mib", job.usage.peak_mib);
  json.number("utilization_percent", job.usage.utilization_percent);
  json.number("energy_j", job.usage.energy_j);
  json.string_or_null("log", job.start ? printable(job_file_path(folder.directory(), row.number, "log")) : "");
}

}  // namespace

std::string table_with_notes(const Table& table, const std::string& title, std::span<const std::string> notes,
                             std::size_t width) {
  std::vector<std::string> lines = table.lines(width);
  std::size_t table_width = 0;
  std::size_t note_width = 0;
  for (const std::string& line : lines) table_width = std::max(table_width, display_width(line));
  for (const std::string& note : notes) note_width = std::max(note_width, display_width(note));
  const bool fits = table_width + 2 + std::max(note_width, title.size()) <= width;
  for (std::size_t i = 0; i < lines.size() && note_width > 0; ++i) {
    const std::string& note = i == 0 ? title : notes[i - 1];
    if (note.empty()) continue;
    if (fits) lines[i] = pad(lines[i], table_width + 2, Align::left) + note;
    if (!fits && i > 0) lines[i] += '\n' + ellipsize("     " + note, width);
  }
  return fmt::format("{}\n", fmt::join(lines, "\n"));
}

std::string describe_gpus(const JobStart& start) {
  return start.node.empty() ? start.gpus.text : start.node + ':' + start.gpus.text;
}

std::string describe_ending(const JobEnd& end) {
  constexpr EnumNames<Ending, 6> kWords{{"exit", "out of GPU memory", "timed out", "interrupted", "lost", "hung"}};
  const std::string words(kWords.name(end.ending));
  return end.ending == Ending::exited ? fmt::format("{} {}", words, with_unit(end.status, "")) : words;
}

std::string format_jobs(const std::string& name, const SweepFolder& folder, std::vector<JobNumber> jobs,
                        OutputFormat format, std::size_t width) {
  if (jobs.empty()) {
    jobs.resize(folder.state().size());
    std::iota(jobs.begin(), jobs.end(), 1);
  }
  if (format == OutputFormat::text) return jobs_as_text(folder, jobs, width);
  if (format == OutputFormat::csv) return jobs_as_csv(folder, jobs);
  return format_json_document([&](JsonWriter& json) {
    write_overview(json, overview_of(name, folder));
    json.objects("jobs", jobs, [&](JobNumber number) { write_job(json, folder, JobRow(folder, number)); });
  });
}

}  // namespace gpuvane
