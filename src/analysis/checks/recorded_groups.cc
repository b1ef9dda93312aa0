#include "analysis/checks/recorded_groups.h"

#include <algorithm>
#include <numeric>

#include "analysis/checks/comparison_checks.h"
#include "analysis/checks/run_flaws.h"
#include "analysis/groups/group_checks.h"

namespace gpuvane {
namespace {

std::vector<GroupMeasure> judged_measures(const std::vector<Check>& checks) {
  std::vector<GroupMeasure> measures = usual_group_measures();
  for (const Check& check : checks) {
    const auto* const threshold = std::get_if<MeasureThreshold>(&check.condition);
    if (threshold != nullptr && std::ranges::count(measures, threshold->measure->name, &GroupMeasure::name) == 0)
      measures.push_back(group_measure_of(*threshold->measure));
  }
  return measures;
}

std::string why_measure_is_doubtful(const RecordedGroups& groups, const ComparedMeasure& row) {
  const auto is_spoilt = [&](const ComparedRun& run) {
    return is_spoilt_by_neighbour(*row.measure, row.whose, run.summary);
  };
  const auto is_short = [&](const ComparedRun& run) { return is_too_short_for(*row.measure, run.summary); };
  for (std::size_t group = 0; group < groups.firsts.size(); ++group) {
    const auto runs = groups.runs_of(group);
    // The intervals leave out the highest and the lowest fifth, so that many spoilt runs cannot move them.
    if (5 * std::ranges::count_if(runs, is_spoilt) > std::ssize(runs))
      return "another process used the card in too many of the runs";
    if (2 * std::ranges::count_if(runs, is_short) > std::ssize(runs)) return "the runs are too short to measure that";
  }
  return "";
}

RunGroup describe_group(const RecordedGroups& groups, std::size_t position, std::span<const GroupMeasure> measures) {
  const auto runs = groups.runs_of(position);
  RunGroup group{.command = runs.front().summary.start.command};
  for (std::size_t at = groups.firsts[position]; const ComparedRun& run : runs) {
    if (run.summary.start.command != group.command) group.command.clear();
    if (group.why_no_verdict.empty() && !run.flaw.empty())
      group.why_no_verdict = fmt::format("{} failed or was only partly measured", run.name);
    GroupRun& values = group.runs.emplace_back(GroupRun{.name = run.name});
    for (const GroupMeasure& measure : measures) values.values.push_back(groups.all.row(measure.name).values[at]);
    ++at;
  }
  if (group.command.empty()) group.command = runs.front().name + (runs.size() > 1 ? ", …" : "");
  return group;
}

// The page draws the runs in the order in which they were made, which shows a drift.
void set_start_times(const Comparison& all, std::vector<RunGroup>& groups) {
  const auto start_of = [](const ComparedRun& run) { return run.summary.earliest; };
  const std::optional<WallTime> first = start_of(*std::ranges::min_element(all.runs, {}, start_of));
  if (!first) return;  // a run has no date
  auto run = all.runs.begin();
  for (RunGroup& group : groups) {
    for (GroupRun& each : group.runs) each.start_s = to_seconds(*start_of(*run++) - *first);
  }
}

}  // namespace

std::span<const ComparedRun> RecordedGroups::runs_of(std::size_t group) const {
  const std::size_t end = group + 1 < firsts.size() ? firsts[group + 1] : all.runs.size();
  return std::span(all.runs).subspan(firsts[group], end - firsts[group]);
}

std::size_t RecordedGroups::telling_run(std::size_t group) const {
  std::vector<std::size_t> positions(runs_of(group).size());
  std::iota(positions.begin(), positions.end(), firsts[group]);
  const auto flawed = std::ranges::find_if(positions, [&](std::size_t run) { return !all.runs[run].flaw.empty(); });
  if (flawed != positions.end()) return *flawed;
  const ComparedMeasure& durations = all.row("duration");
  std::ranges::stable_sort(positions, {}, [&](std::size_t run) { return durations.values[run]; });
  return positions[(positions.size() - 1) / 2];
}

bool RecordedGroups::is_one_after_another() const {
  const auto starts_of = [](const RunGroup& group) {
    const auto [first, last] = std::ranges::minmax_element(group.runs, {}, &GroupRun::start_s);
    return std::pair(first->start_s, last->start_s);
  };
  const auto baseline = starts_of(verdicts.groups.front());
  return std::ranges::any_of(std::span(verdicts.groups).subspan(1), [&](const RunGroup& group) {
    return starts_of(group).first > baseline.second || starts_of(group).second < baseline.first;
  });
}

RecordedGroups compare_recorded_groups(std::vector<NamedRuns> named, double margin_percent,
                                       const std::vector<Check>& checks) {
  RecordedGroups groups;
  std::vector<ComparedRun> runs;
  for (NamedRuns& group : named) {
    groups.firsts.push_back(runs.size());
    std::ranges::move(group.runs, std::back_inserter(runs));
  }
  groups.all = compare_runs(std::move(runs));

  RunGroups judged{.measures = judged_measures(checks), .margin_percent = margin_percent};
  for (GroupMeasure& measure : judged.measures)
    measure.why_no_verdict = why_measure_is_doubtful(groups, groups.all.row(measure.name));
  for (std::size_t group = 0; group < named.size(); ++group)
    judged.groups.emplace_back(describe_group(groups, group, judged.measures)).name = named[group].name;
  set_start_times(groups.all, judged.groups);
  groups.verdicts = compare_groups(std::move(judged));
  return groups;
}

CheckOutcome check_recorded_groups(const std::vector<Check>& checks, const RecordedGroups& groups) {
  std::vector<Check> of_each_run;
  std::ranges::copy_if(checks, std::back_inserter(of_each_run), [](const Check& check) {
    const auto* const threshold = std::get_if<MeasureThreshold>(&check.condition);
    return threshold == nullptr || threshold->basis == MeasureThreshold::Basis::share_of_card;
  });
  CheckOutcome outcome = evaluate_group_checks(checks, groups.verdicts);
  for (std::size_t run = groups.firsts[1]; run < groups.all.runs.size(); ++run)
    outcome.add(check_compared_run(of_each_run, groups.all, run), groups.all.runs[run].name + ": ");
  return outcome;
}

}  // namespace gpuvane
