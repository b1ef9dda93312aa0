#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

#include "base/text.h"
#include "base/units.h"
#include "report/groups/group_tables.h"
#include "text/paragraph.h"

namespace gpuvane {
namespace {

constexpr std::size_t kMostLabelsInAnswer = 4;

std::string unsigned_percent_text(double percent) {
  const std::string text = signed_percent_text(std::abs(percent));
  return text.substr(text.starts_with('+') ? 1 : 0);
}

bool is_lower_or_higher(Verdict verdict) { return verdict == Verdict::lower || verdict == Verdict::higher; }

std::string answer_for_one(const GroupComparison& all, std::size_t time) {
  const Spread& spread = *all.spreads[0][time];
  const auto text = [&](std::optional<double> value) { return group_value_text(all.measures[time], value); };
  if (!spread.deviation) return fmt::format("The one run took {}.", text(spread.median));
  return fmt::format("A run takes {}, give or take {} (from {} to {} in {}).", text(spread.median),
                     text(spread.deviation), text(spread.min), text(spread.max), count_of(spread.count, "run"));
}

std::string time_clause(const GroupComparison& all, const GroupChange& time) {
  const std::string first = short_label(all, 0);
  const std::string second = short_label(all, 1);
  if (!time.why_no_verdict.empty())
    return fmt::format("Whether {} is faster than {} is undecided, as {}", second, first, time.why_no_verdict);
  if (time.verdict == Verdict::same)
    return fmt::format("{} is as fast as {}, within {}%", second, first, format_number(all.margin_percent));
  if (time.verdict == Verdict::undecided) {
    const std::string range = !time.percent ? ""
                                            : fmt::format(" ({} to {} in time)", signed_percent_text(time.percent->low),
                                                          signed_percent_text(time.percent->high));
    return fmt::format("Whether {} is faster than {} is undecided{}", second, first, range);
  }
  const bool is_slower = time.verdict == Verdict::higher;
  std::string verdict = fmt::format("{} is {} than {}", second, is_slower ? "slower" : "faster", first);
  if (!time.percent) return verdict;
  const ConfidenceInterval& percent = *time.percent;
  return fmt::format("{}, taking {} {} time ({} to {})", verdict, unsigned_percent_text(percent.estimate),
                     is_slower ? "more" : "less", unsigned_percent_text(is_slower ? percent.low : percent.high),
                     unsigned_percent_text(is_slower ? percent.high : percent.low));
}

std::string answer_for_two(const GroupComparison& all, std::size_t time) {
  std::vector<std::string> others;
  for (const GroupChange& change : all.changes) {
    if (change.measure == time || !is_lower_or_higher(change.verdict)) continue;
    others.push_back(fmt::format("its {} is {}{}", measure_noun(all.measures[change.measure]),
                                 change.percent ? unsigned_percent_text(change.percent->estimate) + ' ' : "",
                                 verdict_name(change.verdict)));
  }
  return fmt::format("{}{}{}.", time_clause(all, *all.find_change(1, time)), others.empty() ? "" : "; ",
                     join_with_and(others));
}

// The groups with this verdict. Those that differ come with their changes, the largest first.
std::vector<std::string> labels_with(const GroupComparison& all, std::size_t measure, Verdict verdict) {
  std::vector<GroupChange> changes;
  std::ranges::copy_if(all.changes, std::back_inserter(changes), [&](const GroupChange& change) {
    return change.measure == measure && change.verdict == verdict;
  });
  const auto shown_change = [&](const GroupChange& change) {
    return is_lower_or_higher(verdict) && change.percent ? change.percent->estimate : 0;
  };
  std::ranges::stable_sort(changes, std::greater(), [&](const auto& change) { return std::abs(shown_change(change)); });
  std::vector<std::string> labels;
  for (const GroupChange& change : changes) {
    labels.push_back(short_label(all, change.group));
    if (shown_change(change) != 0) labels.back() += fmt::format(" ({})", signed_percent_text(shown_change(change)));
  }
  if (labels.size() > kMostLabelsInAnswer) {
    labels.resize(kMostLabelsInAnswer - 1);
    labels.push_back(fmt::format("{} more", changes.size() - labels.size()));
  }
  return labels;
}

std::string answer_for_many(const GroupComparison& all, std::size_t time) {
  std::vector<std::string> clauses;
  for (const auto& [verdict, words] :
       {std::pair(Verdict::lower, "faster"), std::pair(Verdict::higher, "slower"), std::pair(Verdict::same, "as fast"),
        std::pair(Verdict::undecided, "undecided")}) {
    const auto labels = labels_with(all, time, verdict);
    if (!labels.empty())
      clauses.push_back(fmt::format("{} {} {}", join_with_and(labels), labels.size() > 1 ? "are" : "is", words));
  }
  for (std::size_t measure = 0; measure < all.measures.size(); ++measure) {
    for (const Verdict verdict : {Verdict::lower, Verdict::higher}) {
      const auto labels = labels_with(all, measure, verdict);
      if (measure == time || labels.empty()) continue;
      clauses.push_back(fmt::format("{} is {} in {}", measure_noun(all.measures[measure]), verdict_name(verdict),
                                    join_with_and(labels)));
    }
  }
  return fmt::format("Against {}: {}.", short_label(all, 0), fmt::join(clauses, "; "));
}

}  // namespace

std::string group_answer(const GroupComparison& comparison) {
  const auto found = std::ranges::find(comparison.measures, kTimeKey, &GroupMeasure::key);
  const auto time = static_cast<std::size_t>(found - comparison.measures.begin());
  if (found == comparison.measures.end() || !comparison.spreads[0][time])
    return fmt::format("The time of {} is unknown.", short_label(comparison, 0));
  if (comparison.groups.size() == 1) return answer_for_one(comparison, time);
  return comparison.groups.size() == 2 ? answer_for_two(comparison, time) : answer_for_many(comparison, time);
}

}  // namespace gpuvane
