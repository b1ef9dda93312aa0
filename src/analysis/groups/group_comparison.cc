#include "analysis/groups/group_comparison.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "analysis/checks/measure.h"
#include "base/enum_names.h"

namespace gpuvane {
namespace {

// With five to ten values, a trimmed mean's interval misses up to half as often again as it should. So only this part
// of the error rate is given out.
constexpr double kSpentErrorRate = 2.0 / 3;

// The names of measures, with the titles that they have in groups.
constexpr auto kUsualGroupMeasures = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"duration", "Time"},
    {"max_memory", "Peak GPU memory"},
    {"max_host_memory", "Peak host memory"},
    {"energy", "Energy"},
    {"avg_utilization", "Utilization"},
});

std::vector<double> known_values(const RunGroup& group, std::size_t measure) {
  std::vector<double> values;
  for (const GroupRun& run : group.runs) {
    if (run.values[measure]) values.push_back(*run.values[measure]);
  }
  return values;
}

std::optional<Spread> spread_of(std::vector<double> values, double error_rate) {
  if (values.empty()) return std::nullopt;
  std::ranges::sort(values);
  const std::size_t count = values.size();
  Spread spread{.count = count,
                .median = std::midpoint(values[(count - 1) / 2], values[count / 2]),
                .mean = std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(count),
                .min = values.front(),
                .max = values.back()};
  if (count < 2) return spread;
  double squares = 0;
  for (const double value : values) squares += (value - spread.mean) * (value - spread.mean);
  spread.deviation = spread.min == spread.max ? 0 : std::sqrt(squares / static_cast<double>(count - 1));
  if (count >= kFewestRunsToJudge) spread.level = trimmed_mean_interval(values, error_rate);
  return spread;
}

// The values of one measure in the baseline and in another group. Of rounds, only those that have both.
struct TwoSamples {
  std::vector<double> before;
  std::vector<double> after;
  bool is_paired = false;

  ConfidenceInterval difference(double error_rate) const {
    if (!is_paired) return trimmed_difference_interval(before, after, error_rate);
    std::vector<double> steps(before.size());
    std::ranges::transform(after, before, steps.begin(), std::minus());
    return trimmed_mean_interval(steps, error_rate);
  }
};

TwoSamples samples_of(const RunGroups& all, std::size_t group, std::size_t measure) {
  const RunGroup& first = all.groups.front();
  const RunGroup& other = all.groups[group];
  if (!all.is_paired) return {known_values(first, measure), known_values(other, measure)};
  TwoSamples samples{.is_paired = true};
  for (std::size_t round = 0; round < std::min(first.runs.size(), other.runs.size()); ++round) {
    if (!first.runs[round].values[measure] || !other.runs[round].values[measure]) continue;
    samples.before.push_back(*first.runs[round].values[measure]);
    samples.after.push_back(*other.runs[round].values[measure]);
  }
  return samples;
}

std::optional<ConfidenceInterval> percent_change(TwoSamples samples, const ConfidenceInterval& difference,
                                                 double baseline, double error_rate) {
  const auto convert = [](const ConfidenceInterval& interval, auto to_percent) {
    return ConfidenceInterval{to_percent(interval.estimate), to_percent(interval.low), to_percent(interval.high)};
  };
  if (std::ranges::min(samples.before) > 0 && std::ranges::min(samples.after) > 0) {
    for (double& value : samples.before) value = std::log(value);
    for (double& value : samples.after) value = std::log(value);
    // A very wide interval must stay finite, to be written as JSON.
    return convert(samples.difference(error_rate), [](double log) { return 100 * std::expm1(std::min(log, 700.0)); });
  }
  if (difference.low == 0 && difference.high == 0) return difference;
  if (baseline == 0) return std::nullopt;
  return convert(difference, [&](double amount) { return 100 * amount / std::abs(baseline); });
}

Verdict verdict_on(const ConfidenceInterval& change, double margin) {
  if (change.low >= -margin && change.high <= margin) return Verdict::same;
  if (change.low > 0 && change.estimate > margin) return Verdict::higher;
  if (change.high < 0 && change.estimate < -margin) return Verdict::lower;
  return Verdict::undecided;
}

std::string why_not_judged(const GroupComparison& all, const GroupChange& change, const TwoSamples& samples) {
  for (const std::size_t position : {std::size_t{0}, change.group}) {
    if (!all.groups[position].why_no_verdict.empty()) return all.groups[position].why_no_verdict;
  }
  if (!all.measures[change.measure].why_no_verdict.empty()) return all.measures[change.measure].why_no_verdict;
  for (const std::size_t position : {std::size_t{0}, change.group}) {
    const RunGroup& group = all.groups[position];
    if (const Spread spread = all.spreads[position][change.measure].value_or(Spread()); !spread.is_enough_of(group)) {
      return fmt::format("it is unknown in {} of the {} runs of {}", group.runs.size() - spread.count,
                         group.runs.size(), all.label(position));
    }
  }
  if (std::min(samples.before.size(), samples.after.size()) < kFewestRunsToJudge)
    return fmt::format("it takes at least {} runs of each", kFewestRunsToJudge);
  return "";
}

GroupChange judge_change(const GroupComparison& all, std::size_t group, std::size_t measure, double error_rate) {
  GroupChange change{.group = group, .measure = measure, .error_rate = error_rate};
  const TwoSamples samples = samples_of(all, group, measure);
  change.why_no_verdict = why_not_judged(all, change, samples);
  if (std::min(samples.before.size(), samples.after.size()) < kFewestRunsToJudge) return change;
  change.difference = samples.difference(error_rate);
  change.percent = percent_change(samples, *change.difference, all.spreads[0][measure]->median, error_rate);
  if (change.why_no_verdict.empty())
    change.verdict =
        change.percent ? verdict_on(*change.percent, all.margin_percent) : verdict_on(*change.difference, 0);
  return change;
}

// The error rate of each measure's intervals, or nothing for a measure that no run has.
std::vector<std::optional<double>> share_error_rate(const RunGroups& all) {
  std::vector<std::optional<double>> rates(all.measures.size());
  double judged = 0;
  std::optional<std::size_t> time;
  for (std::size_t measure = 0; measure < rates.size(); ++measure) {
    const auto lacks_it = [&](const RunGroup& group) { return known_values(group, measure).empty(); };
    if (std::ranges::all_of(all.groups, lacks_it)) continue;
    rates[measure] =
        kSpentErrorRate * all.error_rate / static_cast<double>(std::max<std::size_t>(all.groups.size(), 2) - 1);
    if (all.measures[measure].why_no_verdict.empty()) ++judged;
    if (all.measures[measure].why_no_verdict.empty() && all.measures[measure].key == kTimeKey) time = measure;
  }
  for (std::size_t measure = 0; measure < rates.size() && judged > 1; ++measure) {
    if (rates[measure]) *rates[measure] /= !time ? judged : measure == time ? 2 : 2 * (judged - 1);
  }
  return rates;
}

}  // namespace

std::vector<GroupMeasure> usual_group_measures() {
  std::vector<GroupMeasure> measures;
  measures.reserve(kUsualGroupMeasures.size());
  for (const auto& [name, title] : kUsualGroupMeasures)
    measures.emplace_back(group_measure_of(*find_measure(name))).title = title;
  return measures;
}

GroupMeasure group_measure_of(const Measure& measure) {
  return {std::string(measure.name), std::string(measure.title), std::string(measure.key), std::string(measure.unit)};
}

GroupMeasure group_measure_of_metric(std::string_view name) {
  return {std::string(name), std::string(name), fmt::format("metrics.{}", name)};
}

std::string_view verdict_name(Verdict verdict) {
  return EnumNames<Verdict, 4>{{"lower", "higher", "same", "undecided"}}.name(verdict);
}

const GroupChange* GroupComparison::find_change(std::size_t group, std::size_t measure) const {
  const auto found = std::ranges::find_if(
      changes, [&](const GroupChange& change) { return change.group == group && change.measure == measure; });
  return found == changes.end() ? nullptr : &*found;
}

std::string GroupComparison::label(std::size_t group) const {
  return groups[group].name.empty() ? group_letter(group, groups.size()) : groups[group].name;
}

std::string group_letter(std::size_t position, std::size_t count) {
  return count <= 26 ? std::string(1, static_cast<char>('A' + position)) : fmt::format("#{}", position + 1);
}

GroupComparison compare_groups(RunGroups groups) {
  GroupComparison all{std::move(groups)};
  const auto rates = share_error_rate(all);
  for (const RunGroup& group : all.groups) {
    auto& spreads = all.spreads.emplace_back();
    for (std::size_t measure = 0; measure < rates.size(); ++measure)
      spreads.push_back(spread_of(known_values(group, measure), rates[measure].value_or(all.error_rate)));
  }
  for (std::size_t group = 1; group < all.groups.size(); ++group) {
    for (std::size_t measure = 0; measure < rates.size(); ++measure) {
      if (rates[measure]) all.changes.push_back(judge_change(all, group, measure, *rates[measure]));
    }
  }
  return all;
}

}  // namespace gpuvane
