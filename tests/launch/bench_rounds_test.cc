#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <random>

#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include "launch/bench/rounds.h"
#include "support/manual_clock.h"

namespace gpuvane {
namespace {

// Runs of about a second with 1% of noise, which drift by 3% over the first 20. One in 20 takes up to half as long
// again. The other measures have 5% of noise, and never change.
class NoisyBench final : public Bench {
 public:
  NoisyBench(std::vector<double> factors, std::uint32_t seed) : factors_(std::move(factors)), random_(~seed) {}

  Result<std::optional<BenchRun>> run(std::size_t command, const BenchProgress& /*progress*/) override {
    const double drift = 1 + 0.03 * std::min(static_cast<double>(order.size()) / 20, 1.0);
    const double outlier = uniform() < 0.05 ? 1.1 + 0.4 * uniform() : 1;
    BenchRun run{.values = {factors_[command] * drift * outlier * (1 + 0.01 * normal())}};
    while (run.values.size() < measures) run.values.emplace_back(drift * (1 + 0.05 * normal()));
    clock.advance(from_seconds(*run.values.front()));
    if (order.size() >= first_spoilt && order.size() <= last_spoilt) run = {{100.0}, "a neighbour came"};
    order.push_back(command);
    return run;
  }

  void wait_for_quiet(Duration longest) override { clock.advance(longest); }
  void mark_doubtful(RunGroups& /*rounds*/) const override {}

  BenchResult run_all(const RoundSettings& settings, const std::vector<Check>& checks = {}) {
    RunGroups rounds{.measures = {{"duration", "Time", std::string(kTimeKey), "s"}},
                     .groups = std::vector<RunGroup>(factors_.size())};
    while (rounds.measures.size() < measures) rounds.measures.push_back(group_measure_of_metric("other"));
    return run_rounds(*this, rounds, settings, {std::string(kTimeKey)}, checks, clock).value();
  }

  std::size_t measures = 1;
  std::size_t first_spoilt = 1;
  std::size_t last_spoilt = 0;
  std::vector<std::size_t> order;
  ManualClock clock;

 private:
  // The standard's distributions differ between libraries, and its generators do not.
  double uniform() { return (static_cast<double>(random_()) + 0.5) / 0x1p32; }
  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  std::vector<double> factors_;
  std::mt19937 random_;
};

struct VerdictRates {
  double any_change = 0;  // on any measure of any command
  double slower = 0;      // the second command's time
};

VerdictRates simulate_verdicts(const std::vector<double>& factors, RoundSettings settings, double trials = 200) {
  VerdictRates rates;
  for (settings.seed = 0; settings.seed < trials; ++settings.seed) {
    NoisyBench bench(factors, settings.seed);
    bench.measures = 5;
    const std::vector<GroupChange> changes = bench.run_all(settings).comparison.changes;
    const auto differs = [](const GroupChange& change) {
      return change.verdict == Verdict::lower || change.verdict == Verdict::higher;
    };
    rates.any_change += std::ranges::any_of(changes, differs) ? 1 / trials : 0;
    rates.slower += changes.front().verdict == Verdict::higher ? 1 / trials : 0;
  }
  fmt::print("times {}, {} runs or {} s: a change in {:.1f}% of {} trials, slower in {:.1f}%\n", factors,
             settings.runs ? std::to_string(*settings.runs) : "any", to_seconds(settings.max_time),
             100 * rates.any_change, trials, 100 * rates.slower);
  return rates;
}

TEST(BenchRounds, SeldomFindAChangeThatIsNotThere) {
  EXPECT_LE(simulate_verdicts({1, 1}, {}).any_change, 0.05);
  EXPECT_LE(simulate_verdicts({1, 1}, {.runs = 10}).any_change, 0.05);
  for (const Duration limit : {0s, 10s, 15s})
    EXPECT_LE(simulate_verdicts({1, 1}, {.max_time = limit}).any_change, 0.05);
  EXPECT_LE(simulate_verdicts({1, 1, 1, 1}, {}, 60).any_change, 0.05);
}

TEST(BenchRounds, FindAChangeOfThreePercent) {
  EXPECT_GE(simulate_verdicts({1, 1.03}, {}).slower, 0.9);
  EXPECT_GE(simulate_verdicts({1, 1.03}, {.runs = 20}).slower, 0.9);
}

TEST(BenchRounds, RepeatedLooksShareOneErrorRate) {
  const StoppingRule rule(kUsualFirstLook, {}, {});
  RunGroups rounds{.measures = {group_measure_of_metric("x")}, .groups = std::vector<RunGroup>(2), .is_paired = true};
  double spent = 0;
  for (std::size_t count = 1; count <= kMostRounds; ++count) {
    for (RunGroup& group : rounds.groups) group.runs.push_back({{1.0}});
    if (count == 3 || count == 7 || count == 14) {
      EXPECT_NEAR(spent + rule.judge_last(rounds).changes.front().error_rate, 0.05 * 2 / 3, 1e-12) << count;
    }
    if (rule.is_settled(rounds)) spent += rule.judge(rounds).changes.front().error_rate;
  }
  EXPECT_GT(spent, 0.025);
  EXPECT_LE(spent, 0.05 * 2 / 3);
}

TEST(BenchRounds, ALimitBeforeTheFirstLookCostsNoPrecision) {
  const auto interval = [](const RoundSettings& settings) {
    const ConfidenceInterval percent = NoisyBench({1, 1.1}, 1).run_all(settings).comparison.changes[0].percent.value();
    return std::pair(percent.low, percent.high);
  };
  EXPECT_EQ(interval({.max_time = 0s}), interval({.runs = 3}));
}

TEST(BenchRounds, TakeEveryOrderEquallyOften) {
  NoisyBench bench({1, 1, 1}, 0);
  EXPECT_EQ(bench.run_all({.warmups = 100, .runs = 500}).rounds(), 500);
  std::map<std::vector<std::size_t>, int> orders;
  for (auto round = bench.order.begin(); round != bench.order.end(); round += 3) ++orders[{round, round + 3}];
  EXPECT_EQ(orders.size(), 6);
  for (const auto& [order, count] : orders) EXPECT_NEAR(count, 100, 35);
}

TEST(BenchRounds, StopAtAVerdictOrALimit) {
  const auto ending = [](double factor, const RoundSettings& settings) {
    const BenchResult result = NoisyBench({1, factor}, 1).run_all(settings);
    return std::pair(result.ending, static_cast<int>(result.rounds()));
  };
  EXPECT_EQ(ending(3, {}), std::pair(BenchEnding::verdict, 6));
  EXPECT_EQ(ending(3, {.min_runs = 11, .max_time = 0s}), std::pair(BenchEnding::verdict, 11));
  EXPECT_EQ(ending(3, {.max_runs = 4}), std::pair(BenchEnding::max_runs, 4));
  EXPECT_EQ(ending(3, {.max_time = 0s}), std::pair(BenchEnding::time_limit, 3));
  EXPECT_EQ(ending(3, {.runs = 8, .max_time = 0s}), std::pair(BenchEnding::runs, 8));
}

TEST(BenchRounds, GoOnUntilACheckIsClear) {
  const std::vector<Check> checks = parse_checks("duration>+48%", true).value();
  const BenchResult result = NoisyBench({1, 1.5}, 1).run_all({.max_time = 1h}, checks);
  EXPECT_GT(result.rounds(), kUsualFirstLook);
  EXPECT_EQ(evaluate_group_checks(checks, result.comparison).tripped.size(), 1);
}

TEST(BenchRounds, RepeatTheSpoiltAndGiveUpOnALastingDisturbance) {
  const auto disturbed_until = [](std::size_t last, bool keeps_spoilt = false) {
    NoisyBench bench({1, 1}, 0);
    bench.first_spoilt = 5;
    bench.last_spoilt = last;
    return bench.run_all({.runs = 5, .keeps_spoilt = keeps_spoilt});
  };
  const BenchResult passing = disturbed_until(6);
  EXPECT_EQ(passing.rounds(), 5);
  EXPECT_EQ(passing.spoilt_by.size(), 2);
  for (const auto& spreads : passing.comparison.spreads) EXPECT_LT(spreads.front()->max, 2);

  EXPECT_EQ(disturbed_until(1000).ending, BenchEnding::disturbed);
  EXPECT_EQ(disturbed_until(1000).rounds(), 1);
  EXPECT_EQ(disturbed_until(1000, true).spoilt_by.size(), 4);
}

}  // namespace
}  // namespace gpuvane
