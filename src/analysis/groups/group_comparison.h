#pragma once

// Groups of runs, and the verdicts on how each group differs from the first. `bench` fills the groups from its rounds,
// and `compare` from recordings.
//
// A change is estimated from the logarithms of the values, with the intervals of analysis/stats/interval.h. All the
// intervals of one comparison hold together with a chance of 95%: the time gets half of the error rate, the other
// measures share the rest, and each part is divided among the groups.

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analysis/stats/interval.h"

namespace gpuvane {

struct Measure;

inline constexpr double kDefaultMarginPercent = 2;
inline constexpr double kVerdictErrorRate = 0.05;
inline constexpr std::size_t kFewestRunsToJudge = 3;
inline constexpr std::string_view kTimeKey = "duration_s";

struct GroupMeasure {
  std::string name;   // in --fail-on
  std::string title;  // in tables and, in lower case but for "GPU", in sentences
  std::string key;    // in JSON; "metrics.NAME" for a metric
  std::string unit;
  std::string why_no_verdict;  // if set, its changes are not judged: "the runs are shorter than 5 s"

  bool is_metric() const { return key.starts_with("metrics."); }
};

// Time, peak GPU memory, peak host memory, energy and utilization, in that order.
std::vector<GroupMeasure> usual_group_measures();

GroupMeasure group_measure_of(const Measure& measure);
GroupMeasure group_measure_of_metric(std::string_view name);

struct GroupRun {
  std::vector<std::optional<double>> values;  // one for each measure
  std::string name;                           // its file, if it has one
  std::optional<double> start_s;              // since the first run, if they were made together
};

// All text is printable.
struct RunGroup {
  std::string command;  // or whatever else the runs have in common, such as a pattern of file names
  std::string name;     // a short one for tables and sentences; without it, the group is called A, B, …
  std::vector<GroupRun> runs;
  std::vector<std::pair<std::string, std::string>> parameters;
  std::string why_no_verdict;  // if set, nothing is judged for this group, or against it: "one of its runs failed"
};

struct RunGroups {
  std::vector<GroupMeasure> measures;
  std::vector<RunGroup> groups;  // the first is the baseline
  bool is_paired = false;        // the runs at the same position in all groups were made in one round
  double margin_percent = kDefaultMarginPercent;
  double error_rate = kVerdictErrorRate;
};

// `lower` and `higher`: the interval excludes zero, and the estimate is beyond the margin.
// `same`: the whole interval is within the margin.
enum class Verdict { lower, higher, same, undecided };

std::string_view verdict_name(Verdict verdict);

// One measure over the runs of one group that have it.
struct Spread {
  std::size_t count = 0;
  double median = 0;
  double mean = 0;
  double min = 0;
  double max = 0;
  std::optional<double> deviation;          // the standard one
  std::optional<ConfidenceInterval> level;  // of the trimmed mean

  // Runs that lack a figure may be unlike the rest, so at most a fifth of them may.
  bool is_enough_of(const RunGroup& group) const { return 5 * count >= 4 * group.runs.size(); }
};

struct GroupChange {
  std::size_t group = 0;
  std::size_t measure = 0;
  Verdict verdict = Verdict::undecided;
  std::optional<ConfidenceInterval> percent;     // unknown with too few runs, or from a baseline of zero
  std::optional<ConfidenceInterval> difference;  // in the measure's unit
  double error_rate = 0;                         // of each of these two
  std::string why_no_verdict;                    // set if it is undecided for another reason than noise
};

struct GroupComparison : RunGroups {
  std::vector<std::vector<std::optional<Spread>>> spreads;  // by group, then by measure
  std::vector<GroupChange> changes;  // by group, then by measure; none for a measure that no run has

  const GroupChange* find_change(std::size_t group, std::size_t measure) const;
  // The group's name, or its letter.
  std::string label(std::size_t group) const;
};

// "A", "B", …, or "#1", "#2", … if there are more than 26.
std::string group_letter(std::size_t position, std::size_t count);

GroupComparison compare_groups(RunGroups groups);

}  // namespace gpuvane
