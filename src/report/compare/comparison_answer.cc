#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/ranges.h>

#include "analysis/checks/run_flaws.h"
#include "base/units.h"
#include "report/compare/comparison_report.h"
#include "text/paragraph.h"

namespace gpuvane {
namespace {

constexpr std::size_t kMostAnsweredRuns = 4;

constexpr auto kAnsweredMeasures = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"duration", "time"},
    {"max_memory", "GPU memory"},
    {"energy", "energy"},
});

bool belongs_in_answer(const Comparison& comparison, const ComparedMeasure& row, std::size_t run) {
  if (!row.change_percent(run)) return false;
  if (row.measure->source == Measure::Source::duration) return true;
  return std::ranges::none_of(std::array{std::size_t{0}, run}, [&](std::size_t each) {
    return is_spoilt_by_neighbour(*row.measure, row.whose, comparison.runs[each].summary) ||
           is_too_short_for(*row.measure, comparison.runs[each].summary);
  });
}

std::string describe_changes(const Comparison& comparison, std::size_t run) {
  std::vector<std::string> changed;
  std::vector<std::string> alike;
  for (const auto& [name, noun] : kAnsweredMeasures) {
    const ComparedMeasure& row = comparison.row(name);
    if (!belongs_in_answer(comparison, row, run)) continue;
    const double percent = *row.change_percent(run);
    if (std::abs(percent) <= comparison.margin_percent) {
      alike.emplace_back(noun);
    } else {
      changed.push_back(
          fmt::format("{} {} {}", with_unit(std::abs(percent), "%", 1), percent > 0 ? "more" : "less", noun));
    }
  }
  const std::string& name = comparison.runs[run].name;
  const std::string& first = comparison.runs.front().name;
  if (!changed.empty()) return fmt::format("{} took {} than {}.", name, join_with_and(changed), first);
  if (alike.empty())
    return fmt::format("{} and {} have no time, GPU memory or energy that can be compared.", name, first);
  return fmt::format("{} is within {}% of {} in {}.", name, format_number(comparison.margin_percent), first,
                     join_with_and(alike));
}

// The kinds of serious finding that `run` has and `other` lacks.
std::vector<std::string> kinds_only_in(const Summary& run, const Summary& other) {
  std::set<FindingKind> kinds;
  for (const Finding& finding : run.findings) {
    if (finding.severity != Severity::info) kinds.insert(finding.kind);
  }
  for (const Finding& finding : other.findings) {
    if (finding.severity != Severity::info) kinds.erase(finding.kind);
  }
  std::vector<std::string> names;
  names.reserve(kinds.size());
  for (const FindingKind kind : kinds) names.emplace_back(kind_name(kind));
  return names;
}

std::string answer_for_run(const Comparison& comparison, std::size_t run) {
  const ComparedRun& first = comparison.runs.front();
  const ComparedRun& later = comparison.runs[run];
  if (!later.flaw.empty()) return fmt::format("{} cannot be judged, because {}.", later.name, later.flaw);
  std::string answer = describe_changes(comparison, run);
  if (const auto kinds = kinds_only_in(later.summary, first.summary); !kinds.empty())
    answer += fmt::format(" New in it: {}.", join_with_and(kinds));
  if (const auto kinds = kinds_only_in(first.summary, later.summary); !kinds.empty())
    answer += fmt::format(" Gone from it: {}.", join_with_and(kinds));
  return answer;
}

}  // namespace

std::string comparison_answer(const Comparison& comparison) {
  const ComparedRun& first = comparison.runs.front();
  if (!first.flaw.empty()) return fmt::format("Nothing can be judged against {}, because {}.", first.name, first.flaw);
  const std::size_t later = comparison.runs.size() - 1;
  std::vector<std::string> sentences;
  for (std::size_t run = 1; run <= std::min(later, kMostAnsweredRuns); ++run)
    sentences.push_back(answer_for_run(comparison, run));
  if (later > kMostAnsweredRuns)
    sentences.push_back(fmt::format("The table has {}.", count_of(later - kMostAnsweredRuns, "more run")));
  return fmt::to_string(fmt::join(sentences, " "));
}

}  // namespace gpuvane
