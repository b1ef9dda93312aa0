#include "cli/launch/job_table.h"

#include <unistd.h>

#include <numeric>

#include "base/duration_text.h"
#include "cli/console.h"
#include "launch/slurm/tracker.h"
#include "report/cells.h"
#include "text/escape.h"
#include "text/json_writer.h"
#include "text/table.h"

namespace gpuvane {
namespace {

using StateCounts = std::array<std::size_t, kJobStateNames.names.size()>;

// A file or a pipe gets whole lines.
std::string table_text(const Table& table) {
  const auto lines = isatty(STDOUT_FILENO) != 0 ? table.lines(output_width()) : table.lines();
  return fmt::format("{}\n", fmt::join(lines, "\n"));
}

std::string csv_line(const std::vector<std::string>& cells) { return fmt::format("{}\n", fmt::join(cells, ",")); }

std::string csv_number(std::optional<double> number) { return number ? format_number(*number) : ""; }

// A value such as -0.1 is a number, and no formula.
std::string csv_value(std::string_view value) {
  const auto quantity = parse_quantity(value);
  return quantity && quantity->unit.empty() ? printable(value) : csv_cell(printable(value));
}

struct JobRow {
  JobRow(const SweepFolder& folder, JobNumber job_number)
      : number(job_number), job(folder.state().job(job_number)), state(folder.state_of(job_number)) {
    if (job.end) run_time = job.end->run_time;
    if (state == JobState::running) run_time = folder.age_of(number);
  }

  std::optional<double> status() const { return job.end ? job.end->status : std::nullopt; }
  std::string_view ending() const { return job.end ? kEndingNames.name(job.end->ending) : ""; }
  std::string gpus() const { return job.start ? job.start->gpus : ""; }

  JobNumber number;
  const SweepJob& job;
  JobState state;
  std::optional<Duration> run_time;
};

std::string state_cell(const JobRow& row) {
  const bool is_special = row.state == JobState::failed && row.job.end->ending != Ending::exited;
  const std::string text = is_special ? describe_ending(*row.job.end) : std::string(kJobStateNames.name(row.state));
  return row.job.attempts > 1 ? fmt::format("{} (try {})", text, row.job.attempts) : text;
}

std::string jobs_as_text(const SweepFolder& folder, const std::vector<JobNumber>& jobs) {
  const Plan& plan = folder.state().plan();
  const bool shows_command = plan.shell_lines.size() > 1 || plan.parameters.empty();
  std::vector<Table::Column> columns{{"JOB", Align::right}};
  for (const Parameter& parameter : plan.parameters) columns.push_back({parameter.name, Align::left, /*shrinks=*/true});
  columns.insert(columns.end(), {{"GPU"},
                                 {"STATE"},
                                 {"EXIT", Align::right},
                                 {"TIME", Align::right},
                                 {"PEAK MEM", Align::right},
                                 {"UTIL", Align::right},
                                 {"ENERGY", Align::right}});
  if (shows_command) columns.push_back({"COMMAND", Align::left, /*shrinks=*/true});

  Table table(std::move(columns));
  for (const JobNumber number : jobs) {
    const JobRow row(folder, number);
    const JobUsage& usage = row.job.usage;
    std::vector<std::string> cells{std::to_string(number)};
    for (const std::string_view value : plan.values_of(number)) cells.push_back(printable(value));
    cells.insert(cells.end(), {row.job.start ? describe_gpus(*row.job.start) : "", state_cell(row),
                               csv_number(row.status()), row.run_time ? format_duration(*row.run_time) : ""});
    if (row.job.end)
      cells.insert(cells.end(), {with_unit(usage.peak_mib, "MiB"), with_unit(usage.utilization_percent, "%"),
                                 energy_cell(usage.energy_j)});
    cells.resize(cells.size() + (row.job.end ? 0 : 3));
    if (shows_command) cells.push_back(printable(plan.line_of(number)));
    table.add(std::move(cells));
  }
  return table_text(table);
}

std::string jobs_as_csv(const SweepFolder& folder, const std::vector<JobNumber>& jobs) {
  const Plan& plan = folder.state().plan();
  std::vector<std::string> cells{"job"};
  for (const Parameter& parameter : plan.parameters) cells.push_back(csv_cell(parameter.name));
  cells.emplace_back(
      "node,gpus,state,ending,exit_status,attempts,duration_s,peak_memory_mib,utilization_percent,energy_j,command");
  std::string text = csv_line(cells);
  for (const JobNumber number : jobs) {
    const JobRow row(folder, number);
    const JobUsage& usage = row.job.usage;
    cells = {std::to_string(number)};
    for (const std::string_view value : plan.values_of(number)) cells.push_back(csv_value(value));
    cells.insert(cells.end(),
                 {csv_cell(row.job.start ? row.job.start->node : ""), csv_cell(row.gpus()),
                  std::string(kJobStateNames.name(row.state)), std::string(row.ending()), csv_number(row.status()),
                  std::to_string(row.job.attempts), row.run_time ? csv_number(to_seconds(*row.run_time)) : "",
                  csv_number(usage.peak_mib), csv_number(usage.utilization_percent), csv_number(usage.energy_j),
                  csv_cell(printable(plan.line_of(number)))});
    text += csv_line(cells);
  }
  return text;
}

void write_job(JsonWriter& json, const SweepFolder& folder, const JobRow& row) {
  const Plan& plan = folder.state().plan();
  const SweepJob& job = row.job;
  json.integer("job", row.number);
  json.object("params", [&] {
    const auto values = plan.values_of(row.number);
    for (std::size_t i = 0; i < values.size(); ++i) json.text(plan.parameters[i].name, printable(values[i]));
  });
  json.text("command", printable(plan.line_of(row.number)));
  json.text("state", kJobStateNames.name(row.state));
  json.text("ending", row.ending());
  json.number("exit_status", row.status());
  json.integer("attempts", job.attempts);
  const std::string gpus = row.gpus();
  json.array("gpus", split(gpus, ','), [&](std::string_view gpu) {
    if (const auto index = parse_integer<int>(gpu)) json.integer("", *index);
  });
  json.text("node", job.start ? job.start->node : "");
  json.number("claim_mib", job.start ? job.start->reserved_mib : std::nullopt);
  json.time("start", job.start ? std::optional(job.start->time) : std::nullopt);
  json.seconds("duration_s", row.run_time);
  json.number("peak_memory_mib", job.usage.peak_mib);
  json.number("utilization_percent", job.usage.utilization_percent);
  json.number("energy_j", job.usage.energy_j);
  json.text("log", job.start ? printable(job_file_path(folder.directory(), row.number, "log")) : "");
}

StateCounts count_states(const SweepFolder& folder) {
  StateCounts counts{};
  for (JobNumber job = 1; job <= folder.state().size(); ++job)
    ++counts.at(static_cast<std::size_t>(folder.state_of(job)));
  return counts;
}

std::string counts_in_words(const StateCounts& counts) {
  std::vector<std::string> parts;
  for (const JobState state :
       {JobState::done, JobState::failed, JobState::cancelled, JobState::running, JobState::pending}) {
    const std::size_t count = counts.at(static_cast<std::size_t>(state));
    if (count > 0) parts.push_back(fmt::format("{} {}", count, kJobStateNames.name(state)));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

struct SweepRow {
  SweepRow(const std::string& sweep_name, const SweepFolder& folder)
      : name(printable(sweep_name)),
        directory(printable(folder.directory())),
        counts(count_states(folder)),
        launched(folder.state().last_launch().time) {
    const Plan& plan = folder.state().plan();
    command = printable(plan.command.empty() ? plan.shell_lines.front() : fmt::to_string(fmt::join(plan.command, " ")));
    const bool has_work =
        counts[static_cast<std::size_t>(JobState::pending)] + counts[static_cast<std::size_t>(JobState::running)] > 0;
    state = has_work ? "stopped" : "finished";
    if (folder.liveness().has_launcher || !folder.state().submissions().empty()) state = "running";
  }

  void write_members(JsonWriter& json) const {
    json.text("name", name);
    json.text("directory", directory);
    json.text("state", state);
    json.time("launched", launched);
    json.text("command", command);
    json.object("counts", [&] {
      for (std::size_t i = 0; i < counts.size(); ++i) json.integer(kJobStateNames.names.at(i), counts.at(i));
    });
  }

  std::string name;
  std::string directory;
  std::string_view state;  // `stopped` is with jobs left and no launcher
  StateCounts counts;
  WallTime launched;
  std::string command;
};

std::string json_document(const std::function<void(JsonWriter&)>& write_members) {
  std::string out;
  JsonWriter json(out, JsonWriter::Layout::indented);
  json.object("", [&] {
    json.integer("schema", kJsonSchema);
    write_members(json);
  });
  return out;
}

}  // namespace

void read_jobs_format(OptionReader& options, JobsFormat& format) {
  options.choose("format", format, {{"text", JobsFormat::text}, {"csv", JobsFormat::csv}, {"json", JobsFormat::json}});
}

std::string describe_gpus(const JobStart& start) {
  return start.node.empty() ? start.gpus : start.node + ':' + start.gpus;
}

Result<SweepFolder> open_current(const std::string& directory, Journal::Access access) {
  auto folder = SweepFolder::open(directory, access);
  if (!folder || folder->state().submissions().empty()) return folder;
  auto writable = SweepFolder::open(directory, Journal::Access::append);
  const auto caught_up = writable.and_then(slurm::catch_up);
  if (caught_up) return writable;
  warn(fmt::format("the jobs of {} may be further on: {}", printable(directory), caught_up.error().message));
  return folder;
}

std::string describe_ending(const JobEnd& end) {
  constexpr EnumNames<Ending, 5> kWords{{"exit", "out of GPU memory", "timed out", "interrupted", "lost"}};
  const std::string words(kWords.name(end.ending));
  return end.ending == Ending::exited ? fmt::format("{} {}", words, with_unit(end.status, "")) : words;
}

std::string format_jobs(const std::string& name, const SweepFolder& folder, std::vector<JobNumber> jobs,
                        JobsFormat format) {
  if (jobs.empty()) {
    jobs.resize(folder.state().size());
    std::iota(jobs.begin(), jobs.end(), 1);
  }
  if (format == JobsFormat::text) return jobs_as_text(folder, jobs);
  if (format == JobsFormat::csv) return jobs_as_csv(folder, jobs);
  return json_document([&](JsonWriter& json) {
    SweepRow(name, folder).write_members(json);
    json.objects("jobs", jobs, [&](JobNumber number) { write_job(json, folder, JobRow(folder, number)); });
  });
}

std::string format_sweeps(const std::vector<CatalogEntry>& sweeps, JobsFormat format) {
  std::vector<SweepRow> rows;
  for (const CatalogEntry& entry : sweeps) {
    if (const auto folder = open_current(entry.directory, Journal::Access::read)) {
      rows.emplace_back(entry.name, *folder);
    } else {
      warn(folder.error().message);
    }
  }
  if (format == JobsFormat::json) {
    return json_document(
        [&](JsonWriter& json) { json.objects("sweeps", rows, [&](const SweepRow& row) { row.write_members(json); }); });
  }
  if (format == JobsFormat::csv) {
    std::string text = fmt::format("name,state,{},launched,directory,command\n", fmt::join(kJobStateNames.names, ","));
    for (const SweepRow& row : rows) {
      text += csv_line({csv_cell(row.name), std::string(row.state), fmt::to_string(fmt::join(row.counts, ",")),
                        format_utc(row.launched), csv_cell(row.directory), csv_cell(row.command)});
    }
    return text;
  }
  Table table({{"SWEEP"}, {"STATE"}, {"LAUNCHED"}, {"JOBS"}, {"COMMAND", Align::left, /*shrinks=*/true}});
  for (const SweepRow& row : rows) {
    const std::string time = format_local(row.launched);
    table.add({row.name, std::string(row.state), time.substr(5, time.rfind(':') - 5), counts_in_words(row.counts),
               row.command});
  }
  return rows.empty() ? "" : table_text(table);
}

std::string describe_counts(const SweepFolder& folder) { return counts_in_words(count_states(folder)); }

}  // namespace gpuvane
