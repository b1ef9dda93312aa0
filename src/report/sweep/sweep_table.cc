#include "report/sweep/sweep_table.h"

#include <vector>

#include <fmt/ranges.h>

#include "base/text.h"
#include "text/escape.h"
#include "text/table.h"

namespace gpuvane {
namespace {

std::string counts_in_words(const JobStateCounts& counts) {
  std::vector<std::string> parts;
  for (const JobState state :
       {JobState::done, JobState::failed, JobState::cancelled, JobState::running, JobState::pending}) {
    const std::size_t count = counts.at(static_cast<std::size_t>(state));
    if (count > 0) parts.push_back(fmt::format("{} {}", count, kJobStateNames.name(state)));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace

JobStateCounts count_states(const SweepFolder& folder) {
  JobStateCounts counts{};
  for (JobNumber job = 1; job <= folder.state().size(); ++job) {
    const bool will_retry = folder.state().will_be_retried(folder.state().job(job));
    ++counts.at(static_cast<std::size_t>(will_retry ? JobState::pending : folder.state_of(job)));
  }
  return counts;
}

SweepOverview overview_of(const std::string& name, const SweepFolder& folder) {
  const Plan& plan = folder.state().plan();
  const JobStateCounts counts = count_states(folder);
  const auto count = [&](JobState state) { return counts.at(static_cast<std::size_t>(state)); };
  std::string_view state = count(JobState::pending) + count(JobState::running) > 0 ? "stopped" : "finished";
  if (folder.liveness().has_launcher || !folder.state().submissions().empty()) state = "running";
  return {.name = printable(name),
          .directory = printable(folder.directory()),
          .state = state,
          .counts = counts,
          .launched = folder.state().last_launch().time,
          .command = printable(plan.command.empty() ? plan.shell_lines.front()
                                                    : fmt::to_string(fmt::join(plan.command, " ")))};
}

void write_overview(JsonWriter& json, const SweepOverview& sweep) {
  json.string_or_null("name", sweep.name);
  json.string_or_null("directory", sweep.directory);
  json.string_or_null("state", sweep.state);
  json.time("launched", sweep.launched);
  json.string_or_null("command", sweep.command);
  json.object("counts", [&] {
    for (std::size_t i = 0; i < sweep.counts.size(); ++i) json.integer(kJobStateNames.names.at(i), sweep.counts.at(i));
  });
}

std::string format_sweeps(std::span<const SweepOverview> sweeps, OutputFormat format, std::size_t width,
                          const std::function<void(JsonWriter&)>& write_more) {
  if (format == OutputFormat::json) {
    return format_json_document([&](JsonWriter& json) {
      json.objects("sweeps", sweeps, [&](const SweepOverview& row) { write_overview(json, row); });
      write_more(json);
    });
  }
  if (format == OutputFormat::csv) {
    std::string text = fmt::format("name,state,{},launched,directory,command\n", fmt::join(kJobStateNames.names, ","));
    for (const SweepOverview& row : sweeps) {
      text += fmt::format("{},{},{},{},{},{}\n", csv_cell(row.name), row.state, fmt::join(row.counts, ","),
                          format_utc(row.launched), csv_cell(row.directory), csv_cell(row.command));
    }
    return text;
  }
  Table table(
      {{"SWEEP"}, {"STATE"}, {"LAUNCHED"}, {"JOBS"}, {.title = "COMMAND", .shrinks = true, .holds_commands = true}});
  for (const SweepOverview& row : sweeps) {
    table.add({row.name, std::string(row.state), format_local(row.launched, LocalTimeStyle::day_and_minute),
               counts_in_words(row.counts), row.command});
  }
  return sweeps.empty() ? "" : table.text(width);
}

std::string describe_counts(const SweepFolder& folder) { return counts_in_words(count_states(folder)); }

}  // namespace gpuvane
