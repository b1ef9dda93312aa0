#include "report/groups/group_tables.h"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/ranges.h>

#include "base/text.h"
#include "base/units.h"
#include "text/paragraph.h"

namespace gpuvane {
namespace {

constexpr std::size_t kLongestGroupLabel = 24;

// Paths of models, for one, often differ only at their ends.
bool are_cut_labels_distinct(const GroupComparison& all) {
  std::set<std::string> labels;
  for (std::size_t group = 0; group < all.groups.size(); ++group)
    labels.insert(ellipsize(all.label(group), kLongestGroupLabel));
  return labels.size() == all.groups.size();
}

std::string four_digits(double number) {
  const double size = std::abs(number);
  if (size != 0 && (size < 1e-4 || size >= 1e12)) return fmt::format("{:.4g}", number);
  return format_number(number, size == 0 ? 0 : std::max(3 - static_cast<int>(std::floor(std::log10(size))), 0));
}

std::string median_cell(const GroupComparison& all, std::size_t group, std::size_t measure) {
  const auto& spread = all.spreads[group][measure];
  return group_value_text(all.measures[measure], spread ? std::optional(spread->median) : std::nullopt);
}

std::vector<std::string> with_change_cells(std::vector<std::string> row, const GroupMeasure& measure,
                                           const GroupChange& change) {
  const auto& interval = change.percent ? change.percent : change.difference;
  const auto text = [&](double amount) {
    return change.percent ? signed_percent_text(amount) : (amount > 0 ? "+" : "") + group_value_text(measure, amount);
  };
  // A change between rough readings can contradict the medians beside it.
  const bool is_shown = interval && measure.why_no_verdict.empty();
  row.push_back(is_shown ? text(interval->estimate) : std::string(kUnknown));
  // An interval that cannot be trusted would only invite a verdict by eye.
  const bool is_judged = interval && change.why_no_verdict.empty();
  row.push_back(is_judged ? fmt::format("{} to {}", text(interval->low), text(interval->high)) : "");
  row.emplace_back(verdict_name(change.verdict));
  return row;
}

Table changes_table_with(std::vector<Table::Column> columns) {
  columns.insert(columns.end(), {{"Change", Align::right}, {"Interval", Align::right}, {"Verdict"}});
  return Table(std::move(columns));
}

}  // namespace

std::string group_value_text(const GroupMeasure& measure, std::optional<double> value, int decimals) {
  if (!value) return std::string(kUnknown);
  if (measure.unit == "s" && std::abs(*value) < 1) return four_digits(std::round(*value * 1e5) / 100) + " ms";
  if (measure.unit == "s") return four_digits(*value) + " s";
  if (measure.unit.empty()) return four_digits(*value);
  return with_unit(value, measure.unit, std::abs(*value) < 1000 ? decimals : 0);
}

std::string signed_percent_text(double percent) {
  constexpr double kLargestShown = 1e6;
  if (std::abs(percent) >= kLargestShown) return fmt::format("{:+.0e}%", percent);
  const std::string text = format_number(percent, std::abs(percent) < 100 ? 1 : 0);
  return fmt::format("{}{}%", text == "0" || text.starts_with('-') ? "" : "+", text);
}

std::string short_label(const GroupComparison& comparison, std::size_t group) {
  if (!are_cut_labels_distinct(comparison)) return group_letter(group, comparison.groups.size());
  return ellipsize(comparison.label(group), kLongestGroupLabel);
}

std::string measure_noun(const GroupMeasure& measure) {
  if (measure.is_metric()) return measure.title;
  std::vector<std::string> words;
  for (const std::string_view word : split(measure.title, ' '))
    words.push_back(word == "GPU" ? "GPU" : lower_case(word));
  return fmt::to_string(fmt::join(words, " "));
}

Table group_commands_table(const GroupComparison& comparison) {
  Table table({{"Name"}, {"Runs", Align::right}, {.title = "Command", .shrinks = true, .holds_commands = true}});
  for (std::size_t group = 0; group < comparison.groups.size(); ++group) {
    const RunGroup& runs = comparison.groups[group];
    const std::string letter = are_cut_labels_distinct(comparison) ? "" : short_label(comparison, group) + ": ";
    table.add({letter + comparison.label(group), std::to_string(runs.runs.size()), runs.command});
  }
  return table;
}

Table group_changes_table(const GroupComparison& comparison) {
  if (comparison.groups.size() == 2) {
    Table table = changes_table_with(
        {{"Measure"}, {short_label(comparison, 0), Align::right}, {short_label(comparison, 1), Align::right}});
    for (const GroupChange& change : comparison.changes) {
      const GroupMeasure& measure = comparison.measures[change.measure];
      table.add(with_change_cells(
          {measure.title, median_cell(comparison, 0, change.measure), median_cell(comparison, 1, change.measure)},
          measure, change));
    }
    return table;
  }
  Table table = changes_table_with({{"Measure"}, {"Name"}, {"Median", Align::right}});
  for (std::size_t position = 0; position < comparison.measures.size(); ++position) {
    if (comparison.find_change(1, position) == nullptr) continue;
    const GroupMeasure& measure = comparison.measures[position];
    table.add({measure.title, short_label(comparison, 0), median_cell(comparison, 0, position)});
    for (std::size_t group = 1; group < comparison.groups.size(); ++group) {
      table.add(with_change_cells({"", short_label(comparison, group), median_cell(comparison, group, position)},
                                  measure, *comparison.find_change(group, position)));
    }
  }
  return table;
}

Table group_spreads_table(const GroupComparison& comparison) {
  const bool names_groups = comparison.groups.size() > 1;
  std::vector<Table::Column> columns{{"Measure"}};
  if (names_groups) columns.push_back({"Name"});
  for (const char* title : {"Median", "Std dev", "Min", "Max"}) columns.push_back({title, Align::right});
  Table table(std::move(columns));
  for (std::size_t position = 0; position < comparison.measures.size(); ++position) {
    const GroupMeasure& measure = comparison.measures[position];
    std::string title = measure.title;
    for (std::size_t group = 0; group < comparison.groups.size(); ++group) {
      const auto& spread = comparison.spreads[group][position];
      if (!spread) continue;
      std::vector<std::string> row{std::exchange(title, "")};
      if (names_groups) row.push_back(short_label(comparison, group));
      for (const auto value : {std::optional(spread->median), spread->deviation, {spread->min}, {spread->max}})
        row.push_back(group_value_text(measure, value));
      table.add(std::move(row));
    }
  }
  return table;
}

std::string group_caption(const GroupReport& report) {
  if (report.comparison.changes.empty()) return report.setting;
  return fmt::format(
      "{}{}Values are medians{}. The intervals hold together with 95% confidence, and the margin is {}%.",
      report.setting, report.setting.empty() ? "" : " ",
      report.comparison.is_paired ? ", and changes are taken round by round" : "",
      format_number(report.comparison.margin_percent));
}

std::vector<std::string> group_notes(const GroupReport& report) {
  const GroupComparison& all = report.comparison;
  std::vector<std::string> reasons;
  for (const GroupChange& change : all.changes) {
    if (!change.why_no_verdict.empty() && std::ranges::count(reasons, change.why_no_verdict) == 0)
      reasons.push_back(change.why_no_verdict);
  }
  std::vector<std::string> notes = report.notes;
  for (std::size_t measure = 0; measure < all.measures.size() && all.groups.size() == 1; ++measure) {
    const std::string& doubt = all.measures[measure].why_no_verdict;
    if (!doubt.empty() && all.spreads[0][measure])
      notes.push_back(fmt::format("The {} is only rough: {}.", measure_noun(all.measures[measure]), doubt));
  }
  for (const std::string& reason : reasons) {
    std::vector<std::string> nouns;
    for (const GroupChange& change : all.changes) {
      const std::string noun = measure_noun(all.measures[change.measure]);
      if (change.why_no_verdict == reason && std::ranges::count(nouns, noun) == 0) nouns.push_back(noun);
    }
    notes.push_back(fmt::format("No verdict on {}: {}.", join_with_and(nouns), reason));
  }
  return notes;
}

}  // namespace gpuvane
