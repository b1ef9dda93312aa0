#include "report/sweep/submitted_table.h"

#include <algorithm>
#include <limits>
#include <map>
#include <set>

#include <fmt/ranges.h>

#include "base/duration_text.h"
#include "base/text.h"
#include "launch/submit/turns.h"
#include "report/cells.h"
#include "report/sweep/job_table.h"
#include "text/escape.h"
#include "text/table.h"

namespace gpuvane {
namespace {

constexpr const char* kItsTurn = "its turn";

std::string what_it_waits_for(const SubmittedJob& job, const std::set<JobId>& unfinished) {
  std::vector<std::string> others;
  for (const JobId id : job.after()) {
    if (unfinished.contains(id)) others.push_back(format_job_id(id));
  }
  if (!others.empty()) return fmt::format("{} to succeed", fmt::join(others, ", "));
  if (job.slurm) return "Slurm";
  return job.awaited().empty() ? kItsTurn : std::string(job.awaited());
}

// The job's end, with nothing in it if there is none.
const JobEnd& end_of(const SubmittedJob& job) {
  static const JobEnd none;
  return job.job.end ? *job.job.end : none;
}

std::string submitted_metric_cell(const SubmittedJob& job, const std::string& name) {
  const auto value = end_of(job).metric(name);
  return value ? fmt::to_string(*value) : "";
}

// It is the present figure while the job runs, and afterwards the mean.
std::optional<double> utilization_of(const SubmittedRow& row) {
  return row.job.is_over() ? row.job.job.usage.utilization_percent : row.live.utilization_percent;
}

std::string_view ending_of(const SubmittedJob& job) {
  return job.job.end ? kEndingNames.name(job.job.end->ending) : "";
}

// What explains the state of a job that is over. It may be empty.
std::string explain_end(const SubmittedJob& job) {
  if (!job.reason().empty()) return std::string(job.reason());
  if (job.state == SubmittedState::lost)
    return job.job.start ? "nobody saw its end" : "the queue ended before it could start, as at a reboot";
  if (job.state != SubmittedState::failed) return "";
  const JobEnd& end = end_of(job);
  std::string text = describe_ending(end);
  if (!end.cause.empty() && end.cause != "unknown") text += fmt::format(" ({})", end.cause);
  const std::string& line = end.last_error.empty() ? end.last_line : end.last_error;
  return line.empty() ? text : fmt::format("{}: {}", text, line);
}

std::string submitted_as_text(std::span<const SubmittedRow> rows, std::size_t width) {
  const std::vector<std::string> metrics = metric_names_of(rows);
  const bool shows_names = std::ranges::any_of(rows, [](const SubmittedRow& row) { return !row.job.name().empty(); });
  std::vector<Table::Column> columns{{"ID"}};
  if (shows_names) columns.push_back({.title = "NAME", .shrinks = true});
  columns.insert(columns.end(),
                 {{"STATE"}, {"GPU"}, {"TIME", Align::right}, {"MEM", Align::right}, {"UTIL", Align::right}});
  for (const std::string& name : metrics) columns.push_back({printable(name), Align::right});
  columns.push_back({.title = "COMMAND", .shrinks = true, .holds_commands = true});

  // On a screen each note may cost a line, and the position says as much as this one.
  const bool shows_turns = width == std::numeric_limits<std::size_t>::max();

  Table table(std::move(columns));
  std::vector<std::string> notes;
  for (const SubmittedRow& row : rows) {
    const SubmittedJob& job = row.job;
    const auto figure = [&](std::optional<double> number, std::string_view unit) {
      return job.job.start ? with_unit(number, unit) : "";
    };
    const std::string state(kSubmittedStateNames.name(job.state));
    std::vector<std::string> cells{format_job_id(job.id)};
    if (shows_names) cells.push_back(printable(job.name()));
    cells.insert(cells.end(), {row.position ? fmt::format("{} #{}", state, *row.position) : state,
                               job.job.start ? describe_gpus(*job.job.start) : "",
                               job.run_time ? format_duration(*job.run_time) : "",
                               figure(job.is_over() ? job.job.usage.peak_mib : row.live.memory_mib, "MiB"),
                               figure(utilization_of(row), "%")});
    for (const std::string& name : metrics) cells.push_back(submitted_metric_cell(job, name));
    cells.push_back(job.command);
    table.add(std::move(cells));
    const bool shows_wait = !row.waiting_for.empty() && (shows_turns || row.waiting_for != kItsTurn);
    notes.push_back(shows_wait ? "waits for " + row.waiting_for : explain_end(job));
  }
  return rows.empty() ? "" : table_with_notes(table, "NOTE", notes, width);
}

std::string submitted_as_csv(std::span<const SubmittedRow> rows) {
  const std::vector<std::string> metrics = metric_names_of(rows);
  std::string text =
      "id,name,state,position,waiting_for,reason,submitted,node,gpus,ending,exit_status,attempts,duration_s,"
      "memory_used_mib,peak_memory_mib,utilization_percent,energy_j,command,cause,last_error,last_line";
  for (const std::string& name : metrics) text += ',' + csv_cell(printable("metrics." + name));
  for (const SubmittedRow& row : rows) {
    const SubmittedJob& job = row.job;
    const JobStart start = job.job.start.value_or(JobStart());
    const JobEnd& end = end_of(job);
    std::vector<std::string> cells{format_job_id(job.id),
                                   csv_cell(printable(job.name())),
                                   std::string(kSubmittedStateNames.name(job.state)),
                                   row.position ? std::to_string(*row.position) : "",
                                   csv_cell(row.waiting_for),
                                   csv_cell(job.reason()),
                                   format_utc(job.launch.time),
                                   csv_cell(start.node),
                                   csv_cell(start.gpus.text),
                                   std::string(ending_of(job)),
                                   number_or_blank(end.status),
                                   std::to_string(job.job.attempts),
                                   job.run_time ? number_or_blank(to_seconds(*job.run_time)) : "",
                                   number_or_blank(row.live.memory_mib),
                                   number_or_blank(job.job.usage.peak_mib),
                                   number_or_blank(utilization_of(row)),
                                   number_or_blank(job.job.usage.energy_j),
                                   csv_cell(job.command),
                                   csv_cell(end.cause),
                                   csv_cell(end.last_error),
                                   csv_cell(end.last_line)};
    for (const std::string& name : metrics) cells.push_back(submitted_metric_cell(job, name));
    text += fmt::format("\n{}", fmt::join(cells, ","));
  }
  return text + '\n';
}

}  // namespace

std::vector<SubmittedRow> submitted_rows(std::span<const SubmittedJob> all, std::span<const JobId> shown) {
  std::set<JobId> unfinished;
  std::vector<std::pair<int, JobId>> waiting;
  for (const SubmittedJob& job : all) {
    if (!job.is_over()) unfinished.insert(job.id);
    if (job.state == SubmittedState::pending && !job.slurm) waiting.emplace_back(job.priority(), job.id);
  }
  std::ranges::sort(waiting, [](const auto& one, const auto& other) {
    return goes_before(one.first, one.second, other.first, other.second);
  });
  std::map<JobId, std::size_t> positions;
  for (const auto& [priority, id] : waiting) positions.emplace(id, positions.size() + 1);

  std::vector<SubmittedRow> rows;
  for (const SubmittedJob& job : all) {
    if (!std::ranges::binary_search(shown, job.id)) continue;
    SubmittedRow& row = rows.emplace_back(SubmittedRow{job});
    if (positions.contains(job.id)) row.position = positions[job.id];
    if (job.state == SubmittedState::pending) row.waiting_for = what_it_waits_for(job, unfinished);
  }
  return rows;
}

void write_submitted(JsonWriter& json, const SubmittedRow& row) {
  const SubmittedJob& job = row.job;
  const JobStart start = job.job.start.value_or(JobStart());
  const JobEnd& end = end_of(job);
  json.string("id", format_job_id(job.id));
  json.string_or_null("name", printable(job.name()));
  json.string("command", job.command);
  json.string("state", kSubmittedStateNames.name(job.state));
  json.integer("priority", job.priority());
  json.array("after", job.after(), [&](JobId id) { json.string("", format_job_id(id)); });
  json.number("position", row.position ? std::optional(static_cast<double>(*row.position)) : std::nullopt);
  json.string_or_null("waiting_for", row.waiting_for);
  json.string_or_null("reason", job.reason());
  json.string_or_null("ending", ending_of(job));
  json.number("exit_status", end.status);
  json.string_or_null("cause", end.cause);
  json.string_or_null("last_error", end.last_error);
  json.string_or_null("last_line", end.last_line);
  json.object("metrics", [&] {
    for (const std::string& name : metric_names_of({&row, 1})) json.exact(name, end.metric(name));
  });
  json.integer("attempts", job.job.attempts);
  json.array("gpus", start.gpus.indices, [&](int index) { json.integer("", index); });
  json.string_or_null("node", start.node);
  json.number("claim_mib", start.reserved_mib);
  json.time("submitted", job.launch.time);
  json.time("start", job.job.start ? std::optional(start.time) : std::nullopt);
  json.seconds("duration_s", job.run_time);
  json.number("memory_used_mib", row.live.memory_mib);
  json.number("peak_memory_mib", job.job.usage.peak_mib);
  json.number("utilization_percent", utilization_of(row));
  json.number("energy_j", job.job.usage.energy_j);
  json.string_or_null("log", job.job.start ? printable(job_file_path(job.directory, kOnlyJob, "log")) : "");
}

std::vector<std::string> metric_names_of(std::span<const SubmittedRow> rows) {
  std::vector<std::string> names;
  for (const SubmittedRow& row : rows) {
    for (const std::string& metric : row.job.launch.metrics) add_metric_name(metric, names);
  }
  return names;
}

std::string format_submitted(std::span<const SubmittedRow> rows, OutputFormat format, std::size_t width) {
  if (format == OutputFormat::text) return submitted_as_text(rows, width);
  if (format == OutputFormat::csv) return submitted_as_csv(rows);
  return format_json_document([&](JsonWriter& json) {
    json.objects("jobs", rows, [&](const SubmittedRow& row) { write_submitted(json, row); });
  });
}

std::string describe_submitted_end(const SubmittedJob& job) {
  constexpr EnumNames<SubmittedState, 6> kWords{{"waits", "runs", "succeeded", "failed", "was cancelled", "was lost"}};
  const std::string why = explain_end(job);
  return fmt::format("Job {}{} {}{}", format_job_id(job.id),
                     job.name().empty() ? "" : fmt::format(" ({})", printable(job.name())), kWords.name(job.state),
                     why.empty() ? "" : ": " + why);
}

}  // namespace gpuvane
