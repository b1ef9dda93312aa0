#include <random>

#include <gmock/gmock.h>

#include "analysis/synthetic_gpu.h"

namespace gpuvane {
namespace {

using testing::IsEmpty;
using testing::SizeIs;

LeakVerdict verdict(SyntheticRun& run) { return run.finish().gpus[0].leak_verdict; }

Finding only_leak(SyntheticRun& run) {
  const auto leaks = findings_of(run.finish(), FindingKind::memory_leak);
  EXPECT_THAT(leaks, SizeIs(1));
  return leaks.at(0);
}

TEST(Leak, GivesItsRateAndTheTimeLeft) {
  const Finding leak = only_leak(SyntheticRun(10s).grow(201, 10'000, 5));
  EXPECT_NEAR(*figure(leak, "rate_mib_per_min"), 30, 0.01);
  EXPECT_NEAR(*figure(leak, "seconds_to_full"), (80'000 - 11'000) / 0.5, 60);
  EXPECT_EQ(leak.severity, Severity::warning);
  EXPECT_EQ(leak.message, "Memory leak on GPU 0: use grew by 30 MiB/min, which fills the card in 38 h 20 min");
}

TEST(Leak, HasNoDeadlineWithoutATotalAndNoRateWithoutTimes) {
  const Finding no_total = only_leak(SyntheticRun().set(Field::memory_total_mib, {}).grow(600, 10'000, 1));
  EXPECT_NEAR(*figure(no_total, "rate_mib_per_min"), 60, 0.1);
  EXPECT_EQ(figure(no_total, "seconds_to_full"), std::nullopt);

  const Finding no_times = only_leak(SyntheticRun(std::nullopt).grow(600, 10'000, 1));
  EXPECT_EQ(figure(no_times, "rate_mib_per_min"), std::nullopt);
  EXPECT_EQ(figure(no_times, "seconds_to_full"), std::nullopt);
}

TEST(Leak, IsFoundInTenSecondsOnlyIfItIsLargeAndGoesOn) {
  EXPECT_EQ(verdict(SyntheticRun(100ms).grow(100, 5000, 10)), LeakVerdict::leak);
  EXPECT_EQ(verdict(SyntheticRun(100ms).grow(100, 5000, 1)), LeakVerdict::none);
  EXPECT_EQ(verdict(SyntheticRun(100ms).grow(100, 5000, 10).sample(25)), LeakVerdict::none);
}

TEST(Leak, IsNotRuledOutByABriefStaircase) {
  const auto stairs = [](int samples) {
    SyntheticRun run(100ms);
    run.load(90).sample(samples, [&](int i) {
      const int stair = i / 25;
      run.memory(2900 + 300 * stair);
    });
    return verdict(run);
  };
  EXPECT_EQ(stairs(140), LeakVerdict::too_short);
  EXPECT_EQ(stairs(600), LeakVerdict::leak);
}

TEST(Leak, SaysWhenItCannotJudge) {
  EXPECT_EQ(verdict(SyntheticRun(60s).grow(20, 5000, 500)), LeakVerdict::too_short);
  EXPECT_EQ(verdict(SyntheticRun(1ms).grow(1000, 5000, 10)), LeakVerdict::too_short);
  EXPECT_EQ(verdict(SyntheticRun().memory(0).sample(600).grow(20, 5000, 500)), LeakVerdict::too_short);
  EXPECT_EQ(verdict(SyntheticRun().load(90).sample(600)), LeakVerdict::unknown);
}

TEST(Leak, IsJudgedOnItsJobsTimeAlive) {
  SyntheticRun run;
  run.memory(1500).sample(300).grow(600, 12'000, 2).memory(7000).sample(1).memory(1500).sample(300);
  const Finding leak = only_leak(run.memory(30'000).sample(300));
  EXPECT_NEAR(*figure(leak, "rate_mib_per_min"), 120, 1);
  EXPECT_EQ(leak.span.start.sample, 300);
  EXPECT_EQ(leak.span.end.sample, 900);
}

TEST(Leak, IsNotAWarmUpThatASpikeInterrupts) {
  EXPECT_EQ(verdict(SyntheticRun().grow(300, 2000, 5).memory(40'000).sample(1).memory(3500).sample(600)),
            LeakVerdict::none);
}

TEST(Leak, ThatReachesTheCeilingIsStillOneButACacheThatFillsAtOnceIsNot) {
  const Finding leak = only_leak(SyntheticRun().grow(400, 40'000, 99).sample(300));
  EXPECT_EQ(figure(leak, "seconds_to_full"), 0);
  EXPECT_EQ(leak.severity, Severity::critical);
  EXPECT_EQ(verdict(SyntheticRun().grow(400, 40'000, 99).sample(3000)), LeakVerdict::none);
}

TEST(Leak, OfANeighbourIsNamedButNotBlamedOnTheCommand) {
  const auto share_card = [](SyntheticRun& run) -> SyntheticRun& {
    return run.sample(300,
                      [&](int i) { run.processes({process_of("me", 1, 9000), process_of("eve", 2, 2000 + 50 * i)}); });
  };
  SyntheticRun watching;
  EXPECT_EQ(only_leak(share_card(watching)).process->pid, 2);

  SyntheticRun wrapping;
  wrapping.start.command = "train";
  EXPECT_THAT(share_card(wrapping).urgent_leaks(), IsEmpty());
  EXPECT_EQ(verdict(wrapping), LeakVerdict::none);
}

TEST(Leak, OfTheCommandIsFoundOnACrowdedCardWhileOthersShrink) {
  SyntheticRun run;
  run.start.command = "train";
  run.sample(100, [&](int i) {
    std::vector<Process> crowd;
    for (int pid = 100; pid < 120; ++pid) crowd.push_back(process_of("eve", pid, 3000 - 10 * i));
    crowd.push_back(process_of("me", 1, 500 + 5 * i));
    run.processes(crowd);
  });
  const Finding leak = only_leak(run);
  EXPECT_EQ(leak.process->pid, 1);
  EXPECT_NEAR(*figure(leak, "rate_mib_per_min"), 300, 1);
}

TEST(Leak, IsNotMadeOfProcessesThatArriveInTurn) {
  SyntheticRun run;
  std::vector<Process> arrived;
  for (int pid = 1; pid <= 10; ++pid) {
    arrived.push_back(process_of("eve", pid, 4000));
    run.processes(arrived).sample(60);
  }
  EXPECT_EQ(verdict(run), LeakVerdict::none);
}

TEST(Leak, FallsBackOnTheCardWhereTheCommandsMemoryIsHidden) {
  SyntheticRun run;
  run.start.command = "train";
  Process hidden = process_of("me", 1, 0);
  hidden.metrics.set(Field::memory_used_mib, Value::unknown(Status::not_supported));
  EXPECT_EQ(verdict(run.processes({hidden}).grow(300, 5000, 10)), LeakVerdict::leak);
}

SyntheticRun& load_model(SyntheticRun&& run) { return run.load(0).grow(120, 500, 400); }

TEST(Leak, IsNotAModelThatLoads) {
  EXPECT_EQ(verdict(load_model(SyntheticRun(100ms))), LeakVerdict::too_short);
  EXPECT_EQ(verdict(load_model(SyntheticRun(100ms)).load(100).sample(8)), LeakVerdict::too_short);
  EXPECT_EQ(verdict(load_model(SyntheticRun(100ms)).load(100).sample(100)), LeakVerdict::none);
  SyntheticRun with_blips(100ms);
  with_blips.sample(120, [&](int i) { with_blips.memory(500 + 400 * i).load(i % 15 == 3 ? 30 : 0); });
  EXPECT_THAT(with_blips.summarizer.present_findings(with_blips.start), IsEmpty());
}

TEST(Leak, IsFoundAfterLoadingAndInAJobThatHardlyComputes) {
  EXPECT_NEAR(*figure(only_leak(load_model(SyntheticRun()).load(90).grow(600, 48'100, 2)), "rate_mib_per_min"), 120, 5);
  EXPECT_EQ(verdict(SyntheticRun().load(2).grow(1200, 5000, 2)), LeakVerdict::leak);
}

TEST(Leak, IsHiddenByMemoryThatIsTakenInAdvance) {
  EXPECT_EQ(verdict(SyntheticRun().memory(0).sample(1).memory(60'500).sample(3)), LeakVerdict::hidden);
  // The weights, a trial, the pool, and a little more beside it.
  SyntheticRun server;
  server.load(0).grow(20, 500, 800).load(90).sample(5).memory(72'000).sample(9).memory(73'000).sample(300);
  EXPECT_EQ(verdict(server.memory(0).sample(9)), LeakVerdict::hidden);

  EXPECT_EQ(verdict(SyntheticRun().memory(0).sample(1).memory(50'000).sample(300)), LeakVerdict::none);
  EXPECT_EQ(verdict(SyntheticRun().grow(60, 5000, 1000).sample(600)), LeakVerdict::none);
  EXPECT_EQ(verdict(SyntheticRun().memory(0).sample(1).grow(600, 60'500, 1)), LeakVerdict::leak);
}

TEST(Leak, IsNotHiddenByANeighboursPool) {
  SyntheticRun run;
  run.start.command = "train";
  EXPECT_EQ(verdict(run.processes({process_of("me", 1, 9000), process_of("eve", 2, 62'000)}).sample(300)),
            LeakVerdict::none);
}

TEST(Leak, IsNotAServerThatCalmsDown) {
  SyntheticRun run(1min);
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): tests repeat
  // It dips from its usual level ever less often and less deep.
  run.sample(1400, [&](int i) {
    const double restlessness = std::max(1 - i / 1300.0, 0.0);
    run.memory(25'000 - (random() % 3 == 0 ? 0 : restlessness * static_cast<double>(random() % 15'000)));
  });
  EXPECT_EQ(verdict(run), LeakVerdict::none);
}

// In each epoch a long "train" is followed by a short "eval", which takes 9000 MiB for as long as it lasts.
std::optional<std::string> leaking_phase(double mib_in_train, double mib_in_eval, int epochs = 12) {
  SyntheticRun run;
  double kept_mib = 20'000;
  run.sample(epochs * 30, [&](int i) {
    const bool is_eval = i % 30 >= 25;
    run.frame.marks.clear();
    if (i % 30 == 0 || i % 30 == 25) run.frame.marks = {{is_eval ? "eval" : "train", i * 1s}};
    kept_mib += is_eval ? mib_in_eval / 5 : mib_in_train / 25;
    run.memory(kept_mib + (is_eval ? 9000 : 0));
  });
  run.frame.marks.clear();
  return only_leak(run.memory(0).sample(3)).text_figures.at(0).text;
}

TEST(Leak, NamesThePhaseThatKeepsMemoryNotTheOneThatTakesMost) {
  EXPECT_EQ(leaking_phase(200, 0), "train");
  EXPECT_EQ(leaking_phase(0, 200), "eval");
  EXPECT_EQ(leaking_phase(100, 100), std::nullopt);
  EXPECT_EQ(leaking_phase(2, 20, /*epochs=*/400), "eval");
}

TEST(Leak, NamesThePhaseAlthoughTheProcessesAreListedLate) {
  SyntheticRun run;
  run.sample(300, [&](int i) {
    run.frame.marks.clear();
    if (i % 10 == 0 || i % 10 == 7) run.frame.marks = {{i % 10 == 7 ? "eval" : "train", i * 1s}};
    const int listed_mib = 9000 + 100 * (i / 10);
    run.processes({process_of("me", 1, listed_mib, 90)}).memory(listed_mib + (i % 10 >= 7 ? 100 : 0));
  });
  EXPECT_EQ(only_leak(run).text_figures.at(0).text, "eval");
}

TEST(Leak, NamesNoPhaseIfOneFellBetweenTheSamples) {
  SyntheticRun run;
  run.sample(300, [&](int i) { run.memory(9000 + 10 * i).frame.marks = {{"eval", i * 1s}, {"train", i * 1s}}; });
  EXPECT_EQ(only_leak(run).text_figures.at(0).text, std::nullopt);
}

TEST(Leak, IsUrgentOnlyWhileItWillFillTheCardWithinTheHour) {
  SyntheticRun run;
  std::optional<int> warned_at;
  run.sample(400, [&](int i) {
    if (!warned_at && !run.urgent_leaks().empty()) warned_at = i;
    run.memory(40'400 + 10 * i);
  });
  // 36,000 MiB are free after 360 s. It is judged every 32nd of its length, and on whole slices.
  EXPECT_THAT(warned_at, testing::Optional(testing::AllOf(testing::Ge(360), testing::Le(376))));
  EXPECT_THAT(run.sample(200).urgent_leaks(), IsEmpty());
}

}  // namespace
}  // namespace gpuvane
