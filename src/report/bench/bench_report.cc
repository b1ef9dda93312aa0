#include "report/bench/bench_report.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "base/duration_text.h"
#include "base/text.h"

namespace gpuvane {
namespace {

constexpr std::size_t kMostReasonsNamed = 3;

std::string bench_ending_words(const BenchRecord& record) {
  switch (record.result.ending) {
    case BenchEnding::runs:
      break;
    case BenchEnding::verdict:
      return ", until the answer was clear";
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
                     has_rounds ? " in random order" : "", record.place, model.empty() ? "" : " (" + model + ")",
                     bench_ending_words(record));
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

bool ran_out_of_time_undecided(const BenchResult& result) {
  const GroupComparison& all = result.comparison;
  return result.ending == BenchEnding::time_limit && std::ranges::any_of(all.changes, [&](const GroupChange& change) {
           return change.verdict == Verdict::undecided && all.measures[change.measure].key == kTimeKey;
         });
}

}  // namespace

GroupReport bench_report(const BenchRecord& record) {
  const BenchResult& result = record.result;
  GroupReport report{.comparison = result.comparison,
                     .kind = "GPU benchmark",
                     .setting = bench_setting(record),
                     .notes = record.notes};
  if (!result.spoilt_by.empty()) report.notes.insert(report.notes.begin(), spoilt_rounds_note(record));
  if (ran_out_of_time_undecided(result))
    report.notes.emplace_back("More rounds may decide it: raise --max-time, or shorten the commands.");
  report.write_json = [&](JsonWriter& json) {
    json.integer("rounds", result.rounds());
    json.integer("warmup_rounds", record.settings.warmups);
    json.integer("spoilt_rounds", result.spoilt_by.size());
    json.array("spoilt_by", result.spoilt_by, [&](const std::string& reason) { json.string("", reason); });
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
