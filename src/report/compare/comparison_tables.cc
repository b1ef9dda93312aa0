#include <algorithm>
#include <map>

#include <fmt/ranges.h>

#include "analysis/checks/run_flaws.h"
#include "base/text.h"
#include "base/units.h"
#include "report/cells.h"
#include "report/compare/comparison_report.h"

namespace gpuvane {
namespace {

constexpr std::size_t kLongestPhaseName = 40;

Table table_of_runs(std::vector<Table::Column> columns, const Comparison& comparison) {
  for (const ComparedRun& run : comparison.runs) columns.push_back({run.name});
  return Table(std::move(columns));
}

std::string signed_cell(double number, std::string_view unit) {
  const std::string cell = with_unit(number, unit, 1);
  return cell.starts_with('-') ? cell : '+' + cell;
}

void add_row(Table& table, std::vector<std::string> cells, const ComparedMeasure& row) {
  if (std::ranges::count(row.values, std::optional<double>()) == std::ssize(row.values)) return;
  cells.push_back(fmt::format("{}{}", row.measure->title, row.whose == Whose::job ? " (job)" : ""));
  for (std::size_t run = 0; run < row.values.size(); ++run) {
    std::string cell = measure_cell(*row.measure, row.values[run]);
    if (const auto change = row.change(run); change && run > 0) {
      const auto percent = row.change_percent(run);
      cell += fmt::format(" ({})", percent ? signed_cell(*percent, "%") : "from zero");
    }
    cells.push_back(std::move(cell));
  }
  table.add(std::move(cells));
}

template <typename Describe>
void note_if_they_differ(std::vector<std::string>& notes, const Comparison& comparison, std::string_view what,
                         Describe describe) {
  std::vector<std::string> seen;
  for (const ComparedRun& run : comparison.runs) {
    const auto gpus = run.summary.covered_gpus();
    const std::string value = gpus.empty() ? "" : describe(gpus);
    if (!value.empty() && std::ranges::count(seen, value) == 0) seen.push_back(value);
  }
  if (seen.size() > 1) notes.push_back(fmt::format("The runs differ in {}: {}.", what, fmt::join(seen, " against ")));
}

}  // namespace

Table comparison_table(const Comparison& comparison) {
  Table table = table_of_runs({{"Measure"}}, comparison);
  for (const ComparedMeasure& row : comparison.measures) add_row(table, {}, row);
  return table;
}

Table phase_comparison_table(const Comparison& comparison) {
  Table table = table_of_runs({{"Phase"}, {"Measure"}}, comparison);
  for (const ComparedPhase& phase : comparison.phases) {
    for (const ComparedMeasure& row : phase.measures) add_row(table, {ellipsize(phase.name, kLongestPhaseName)}, row);
  }
  return table;
}

Table finding_comparison_table(const Comparison& comparison) {
  const std::size_t runs = comparison.runs.size();
  std::map<FindingKind, std::vector<std::uint64_t>> counts;
  for (std::size_t run = 0; run < runs; ++run) {
    for (const Finding& finding : comparison.runs[run].summary.findings) {
      counts.try_emplace(finding.kind, runs).first->second[run] += finding.count;
    }
  }
  Table table = table_of_runs({{"Finding"}}, comparison);
  for (const auto& [kind, by_run] : counts) {
    std::vector<std::string> cells{std::string(kind_name(kind))};
    for (const std::uint64_t count : by_run) {
      const bool differs = (count == 0) != (by_run.front() == 0);
      const std::string_view change = count == 0 ? " (gone)" : " (new)";
      cells.push_back(fmt::format("{}{}", count, differs ? change : ""));
    }
    table.add(std::move(cells));
  }
  return table;
}

std::vector<std::string> serious_findings(const Comparison& comparison) {
  std::vector<std::string> serious;
  for (const ComparedRun& run : comparison.runs) {
    for (const Finding& finding : run.summary.findings) {
      if (finding.severity != Severity::info) serious.push_back(fmt::format("In {}: {}", run.name, finding.message));
    }
  }
  return serious;
}

std::string describe_whose_figures(const Comparison& comparison) {
  const bool owns_memory = comparison.row("max_memory").whose == Whose::job;
  const bool owns_utilization = comparison.row("avg_utilization").whose == Whose::job;
  if (owns_memory && owns_utilization)
    return "GPU memory and utilization are the job's own. Temperature, power and energy are the whole card's.";
  if (owns_memory || owns_utilization) {
    return fmt::format(
        "GPU {} is the job's own. The GPU's other figures are the whole card's, including any other process on it.",
        owns_memory ? "memory" : "utilization");
  }
  const auto lacking = std::ranges::find_if(comparison.runs, [](const ComparedRun& run) {
    return !has_jobs_own(*find_measure("max_memory"), run.summary) && !run.summary.covered_gpus().empty();
  });
  if (lacking == comparison.runs.end()) return "No run was seen on a GPU.";
  return fmt::format(
      "The GPU's figures are the whole card's, including any other process on it, because {} has no readings for the "
      "processes of a command.",
      lacking->name);
}

std::vector<std::string> comparison_caveats(const Comparison& comparison) {
  using Gpus = std::vector<const GpuSummary*>;
  std::vector<std::string> notes;
  note_if_they_differ(notes, comparison, "their number of GPUs",
                      [](const Gpus& gpus) { return std::to_string(gpus.size()); });
  note_if_they_differ(notes, comparison, "their cards", [](const Gpus& gpus) { return gpus.front()->device.name; });
  note_if_they_differ(notes, comparison, "how energy was measured", [](const Gpus& gpus) -> std::string {
    const auto& energy = gpus.front()->energy;
    if (!energy) return "";
    return energy->method == Energy::Method::counter ? "the counter" : "integrated power";
  });
  for (const ComparedRun& run : comparison.runs) {
    if (!run.flaw.empty()) notes.push_back(fmt::format("{} passes no check, because {}.", run.name, run.flaw));
    if (is_spoilt_by_neighbour(*find_measure("duration"), Whose::card, run.summary)) {
      notes.push_back(
          fmt::format("Another process computed on the card during {}. That can slow a job, and counts in "
                      "the card's figures.",
                      run.name));
    } else if (const ComparedMeasure& memory = comparison.row("max_memory");
               is_spoilt_by_neighbour(*memory.measure, memory.whose, run.summary)) {
      notes.push_back(fmt::format("The memory of {} includes another process's.", run.name));
    }
  }
  if (!comparison.unmatched_phases.empty()) {
    notes.push_back(
        ellipsize(fmt::format("Phases without a match: {}.", fmt::join(comparison.unmatched_phases, ", ")), 300));
  }
  return notes;
}

}  // namespace gpuvane
