#include "report/bench/bench_report.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "base/duration_text.h"
#include "base/text.h"
#include "report/groups/group_tables.h"
#include "text/paragraph.h"

namespace gpuvane {
namespace {

constexpr std::size_t kMostReasonsNamed = 3;

// `is_by_noise` picks the changes that more rounds could decide, or else the others.
bool is_undecided_in_time(const GroupComparison& all, bool is_by_noise) {
  return std::ranges::any_of(all.changes, [&](const GroupChange& change) {
    return change.verdict == Verdict::undecided && all.measures[change.measure].key == kTimeKey &&
           change.why_no_verdict.empty() == is_by_noise;
  });
}

std::string bench_ending_words(const BenchRecord& record) {
  switch (record.result.ending) {
    case BenchEnding::runs:
      break;
    case BenchEnding::verdict:
      return is_undecided_in_time(record.result.comparison, /*is_by_noise=*/false) ? ""
                                                                                   : ", until the answer was clear";
    case BenchEnding::time_limit:
      return fmt::format(", until the time limit of {}", format_duration(record.settings.max_time));
    case BenchEnding::max_runs:
      return ", the most that were allowed";
    case BenchEnding::disturbed:
      return ", until too many were spoilt";
    case BenchEnding::interrupted:
      return ", until it was interrupted";
  }
  return "";
}

std::string bench_setting(const BenchRecord& record) {
  const std::string& model = record.cards.front().name;
  const bool has_rounds = record.result.comparison.groups.size() > 1;
  return fmt::format("{}{} on {}{}{}.", count_of(record.result.rounds(), has_rounds ? "round" : "run"),
                     has_rounds ? " in random order" : "", record.assignment_name,
                     model.empty() ? "" : " (" + model + ")", bench_ending_words(record));
}

std::string spoilt_rounds_note(const BenchRecord& record) {
  std::vector<std::string> reasons;
  for (const std::string& reason : record.result.spoilt_by) {
    if (reasons.size() < kMostReasonsNamed && std::ranges::count(reasons, reason) == 0) reasons.push_back(reason);
  }
  const std::size_t count = record.result.spoilt_by.size();
  return fmt::format("{} {} spoilt and {}: {}.", count_of(count, "round"), count == 1 ? "was" : "were",
                     record.settings.keeps_spoilt ? "still counted" : "repeated", fmt::join(reasons, "; "));
}

std::string_view way_to_more_rounds(BenchEnding ending) {
  if (ending == BenchEnding::time_limit) return "raise --max-time, or shorten the commands";
  if (ending == BenchEnding::runs) return "raise --runs, or leave it out";
  return ending == BenchEnding::max_runs ? "raise --max-runs" : "";
}

// A program that fell back to the CPU would otherwise pass for a lean one.
std::vector<std::string> commands_off_the_gpu(const GroupComparison& all) {
  const auto memory = std::ranges::find(all.measures, "max_memory", &GroupMeasure::name);
  if (memory == all.measures.end() || !memory->why_no_verdict.empty()) return {};
  std::vector<std::string> labels;
  for (std::size_t group = 0; group < all.groups.size(); ++group) {
    const auto& spread = all.spreads[group][static_cast<std::size_t>(memory - all.measures.begin())];
    if (spread && spread->max == 0) labels.push_back(short_label(all, group));
  }
  if (labels.size() > 1 && labels.size() == all.groups.size()) return {"any command"};
  return labels;
}

}  // namespace

GroupReport bench_report(const BenchRecord& record) {
  const BenchResult& result = record.result;
  GroupReport report{.comparison = result.comparison,
                     .kind = "GPU benchmark",
                     .setting = bench_setting(record),
                     .notes = record.notes};
  if (!result.spoilt_by.empty()) report.notes.insert(report.notes.begin(), spoilt_rounds_note(record));
  if (const auto labels = commands_off_the_gpu(result.comparison); !labels.empty())
    report.notes.push_back(
        fmt::format("No GPU memory was seen for {}, so the work may have run on the CPU.", join_with_and(labels)));
  const std::string_view way = way_to_more_rounds(result.ending);
  if (!way.empty() && is_undecided_in_time(result.comparison, /*is_by_noise=*/true))
    report.notes.push_back(fmt::format("More rounds may decide it: {}.", way));
  report.write_json = [&](JsonWriter& json) {
    json.integer("rounds", result.rounds());
    json.integer("warmup_rounds", record.settings.warmups);
    json.integer("spoilt_rounds", result.spoilt_by.size());
    json.array("spoilt_by", result.spoilt_by, [&](const std::string& reason) { json.string("", reason); });
    json.array("failed_runs", result.failed_runs, [&](std::size_t count) { json.integer("", count); });
    json.string("ended_by", ending_name(result.ending));
    json.objects("gpus", record.cards, [&](const Device& card) {
      json.integer("index", card.index);
      json.string_or_null("uuid", card.uuid);
      json.string_or_null("name", card.name);
    });
  };
  return report;
}

}  // namespace gpuvane
