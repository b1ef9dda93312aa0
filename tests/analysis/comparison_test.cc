// Comparisons of made-up runs, whose figures can be worked out by hand.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "analysis/checks/comparison_checks.h"
#include "analysis/checks/recorded_groups.h"
#include "analysis/checks/run_flaws.h"
#include "synthetic_gpu.h"

namespace gpuvane {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct MadeUpRun {
  double mib = 40'000;
  double others_mib = 0;
  double others_percent = 0;
  int seconds = 20;
  int status = 0;
  bool hides_memory = false;  // of processes, as WSL does
  bool is_log = false;
  std::optional<double> card_percent;  // if it is not the sum of the processes
};

ComparedRun run_of(const MadeUpRun& made) {
  SyntheticRun run;
  if (!made.is_log) run.start.command = "train";
  std::vector<Process> processes{process_of(made.is_log ? "someone" : "me", 1, made.mib, 50)};
  if (made.others_mib > 0) processes.push_back(process_of("bob", 2, made.others_mib, made.others_percent));
  run.frame.marks = {{"train", 0s}};
  run.processes(processes).set(Field::power_w, 300);
  if (made.card_percent) run.load(*made.card_percent);
  if (made.hides_memory) {
    for (Process& process : run.frame.gpus[0].processes)
      process.metrics.set(Field::memory_used_mib, Value::unknown(Status::not_supported));
  }
  run.sample(1).frame.marks.clear();
  run.sample(made.seconds - 1);
  Summary summary = run.finish(made.is_log ? std::nullopt : std::optional(made.status));
  std::string flaw = find_flaw(summary, summary.end.exit);
  return {{"run", std::move(summary)}, std::move(flaw)};
}

// "tripped", "unknown" or "passed", as the exit status tells them apart.
std::string result_of(const CheckOutcome& outcome) {
  if (!outcome.tripped.empty()) return "tripped";
  return outcome.unknown.empty() ? "passed" : "unknown";
}

std::string checked(std::string_view check, const MadeUpRun& before, const MadeUpRun& after) {
  return result_of(check_compared_run(*parse_checks(check, true), compare_runs({run_of(before), run_of(after)}), 1));
}

TEST(Comparison, TakesTheJobsOwnFiguresBesideANeighbour) {
  const MadeUpRun shared{.others_mib = 20'000, .others_percent = 40};
  const Comparison comparison = compare_runs({run_of(shared), run_of({.mib = 50'000})});
  EXPECT_EQ(comparison.row("max_memory").change_percent(1), 25);
  EXPECT_EQ(comparison.row("avg_memory").change_percent(1), 25);
  EXPECT_THAT(comparison.row("avg_utilization").values, ElementsAre(50, 50));
  EXPECT_EQ(comparison.row("energy").whose, Whose::card);
  ASSERT_EQ(comparison.phases.size(), 1);
  EXPECT_THAT(comparison.phases[0].measures[2].values, ElementsAre(40'000, 50'000));
  EXPECT_EQ(checked("max_memory>+5%", shared, {.mib = 50'000}), "tripped");
  EXPECT_EQ(checked("max_memory>45000", {}, shared), "passed");
  EXPECT_EQ(checked("max_memory>60%", {}, shared), "passed");
}

TEST(Comparison, AJobIsNeverBusierThanItsCard) {
  const Comparison comparison = compare_runs({run_of({}), run_of({.card_percent = 12})});
  EXPECT_THAT(comparison.row("avg_utilization").values, ElementsAre(50, 12));
}

TEST(Comparison, TakesTheCardsFiguresForAllRunsIfOneLacksItsOwn) {
  for (const MadeUpRun& lacking : {MadeUpRun{.hides_memory = true}, MadeUpRun{.is_log = true}}) {
    const Comparison comparison = compare_runs({run_of({.others_mib = 1000}), run_of(lacking)});
    EXPECT_EQ(comparison.row("max_memory").whose, Whose::card);
    EXPECT_THAT(comparison.row("max_memory").values, ElementsAre(41'000, 40'000));
  }
}

TEST(Comparison, ACardsFigureThatANeighbourChangedPassesNoCheck) {
  EXPECT_EQ(checked("max_memory>+5%", {.others_mib = 20'000}, {.mib = 50'000, .is_log = true}), "unknown");
  EXPECT_EQ(checked("energy>+5%", {.others_mib = 20'000, .others_percent = 40}, {}), "unknown");
  EXPECT_EQ(checked("energy>+5%", {.others_mib = 20'000}, {}), "passed");
}

TEST(Comparison, ANeighbourCannotLiftARunOverALowerLimit) {
  const MadeUpRun shared{.others_mib = 20'000, .others_percent = 40};
  EXPECT_EQ(checked("avg_utilization<60", {}, shared), "tripped");
  // Beside a log, only the card's 90% can be compared.
  EXPECT_EQ(checked("avg_utilization<60", {.is_log = true}, shared), "unknown");
  EXPECT_EQ(checked("avg_utilization>95", {.is_log = true}, shared), "passed");
}

TEST(Comparison, AFailedRunPassesNoCheck) {
  const MadeUpRun crashed{.mib = 1000, .seconds = 2, .status = 1};
  for (const char* check : {"max_memory>+5%", "duration>+5%", "duration<-5%", "max_memory>70G", "memory_leak"})
    EXPECT_EQ(checked(check, {}, crashed), "unknown") << check;
  EXPECT_EQ(checked("max_memory>+5%", {}, {.mib = 70'000, .status = 1}), "tripped");
}

TEST(Comparison, AFailedRunIsNoBaseline) {
  const MadeUpRun crashed{.mib = 1000, .seconds = 2, .status = 1};
  EXPECT_EQ(checked("max_memory>+5%", crashed, {}), "unknown");
  EXPECT_EQ(checked("max_memory<-5%", crashed, {}), "unknown");
  EXPECT_EQ(checked("died,max_memory>70G", crashed, {}), "passed");
}

TEST(RunFlaws, AGapOrMissingReadingsMakeARunPartial) {
  const auto flaw_after = [](const std::function<void(SyntheticRun&)>& trouble) {
    SyntheticRun run;
    run.memory(1000).load(50).sample(20);
    trouble(run);
    return find_flaw(run.memory(1000).sample(20).finish(), std::nullopt);
  };
  EXPECT_THAT(flaw_after([](SyntheticRun& run) { run.skip(2s); }), IsEmpty());
  EXPECT_THAT(flaw_after([](SyntheticRun& run) { run.skip(29s); }), HasSubstr("no sample for 30 s"));
  const auto unread = [](int samples) {
    return [samples](SyntheticRun& run) { run.set(Field::memory_used_mib, std::nullopt).sample(samples); };
  };
  EXPECT_THAT(flaw_after(unread(2)), IsEmpty());
  EXPECT_THAT(flaw_after(unread(20)), HasSubstr("only 40 of its 60 samples"));
}

TEST(RunFlaws, ALongIntervalIsNoGap) {
  EXPECT_THAT(find_flaw(SyntheticRun(60s).memory(1000).sample(4).finish(), std::nullopt), IsEmpty());
}

// Five runs of each kind. `spoil` changes the first runs of the second group.
RecordedGroups groups_of(const MadeUpRun& before, const MadeUpRun& after, const std::vector<MadeUpRun>& spoilt = {}) {
  std::vector<NamedRuns> groups(2);
  for (std::size_t run = 0; run < 5; ++run) {
    groups[0].runs.push_back(run_of(before));
    groups[1].runs.push_back(run_of(run < spoilt.size() ? spoilt[run] : after));
  }
  return compare_recorded_groups(std::move(groups), kDefaultMarginPercent, {});
}

Verdict verdict_on(const RecordedGroups& groups, std::string_view measure) {
  const auto& measures = groups.verdicts.measures;
  return groups.verdicts.find_change(1, std::ranges::find(measures, measure, &GroupMeasure::name) - measures.begin())
      ->verdict;
}

TEST(RecordedGroups, JudgeTheJobsOwnMemory) {
  const RecordedGroups groups = groups_of({.others_mib = 20'000}, {.mib = 50'000});
  EXPECT_EQ(verdict_on(groups, "max_memory"), Verdict::higher);
  EXPECT_EQ(verdict_on(groups, "duration"), Verdict::same);
  EXPECT_EQ(result_of(check_recorded_groups(*parse_checks("max_memory>+20%", true), groups)), "tripped");
  EXPECT_EQ(result_of(check_recorded_groups(*parse_checks("max_memory>+30%", true), groups)), "passed");
  EXPECT_EQ(result_of(check_recorded_groups(*parse_checks("max_memory>60%", true), groups)), "tripped");
}

TEST(RecordedGroups, OneFailedRunTakesAwayEveryVerdictAndPass) {
  const RecordedGroups groups = groups_of({}, {}, {{}, {.status = 1}});
  EXPECT_EQ(verdict_on(groups, "max_memory"), Verdict::undecided);
  EXPECT_EQ(groups.telling_run(1), 6);
  for (const char* check : {"max_memory>+5%", "max_memory>70G", "near_oom"})
    EXPECT_EQ(result_of(check_recorded_groups(*parse_checks(check, true), groups)), "unknown") << check;
}

TEST(RecordedGroups, ABusyNeighbourInMoreThanAFifthOfTheRunsTakesAwayTheVerdictOnTime) {
  const MadeUpRun slowed{.others_mib = 1000, .others_percent = 40, .seconds = 40};
  EXPECT_EQ(verdict_on(groups_of({}, {}, {slowed}), "duration"), Verdict::same);
  const RecordedGroups groups = groups_of({}, slowed);
  EXPECT_EQ(verdict_on(groups, "duration"), Verdict::undecided);
  EXPECT_EQ(verdict_on(groups, "max_memory"), Verdict::same);
}

TEST(RecordedGroups, EnergyOverTooShortAWindowGetsNoVerdict) {
  EXPECT_EQ(verdict_on(groups_of({.seconds = 4}, {.seconds = 8}), "energy"), Verdict::undecided);
  EXPECT_EQ(verdict_on(groups_of({.seconds = 6}, {.seconds = 12}), "energy"), Verdict::higher);
}

}  // namespace
}  // namespace gpuvane
