#include "launch/bench/rounds.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <random>

#include <fmt/format.h>

#include "base/text.h"

namespace gpuvane {
namespace {

// The rounds are given up once this many in a row were spoilt, over at least this long.
constexpr std::size_t kMostSpoiltInARow = 3;
constexpr Duration kLongestDisturbance = 30s;
constexpr Duration kLongestWaitForQuiet = 5s;

class RoundLoop {
 public:
  RoundLoop(Bench& bench, RunGroups rounds, const RoundSettings& settings, StoppingRule rule, const Clock& clock)
      : bench_(bench),
        rounds_(std::move(rounds)),
        settings_(settings),
        rule_(std::move(rule)),
        clock_(clock),
        random_(settings.seed),
        failed_runs_(rounds_.groups.size()) {}

  Result<BenchResult> run() {
    for (std::size_t warmup = 1; warmup <= settings_.warmups && !ending_; ++warmup) {
      if (const auto round = run_round({.is_warm_up = true, .round = warmup}); !round) return propagate(round);
    }
    started_ = last_kept_ = clock_.steady();
    while (!ending_) {
      auto round = run_round({.round = count() + 1, .spoilt_rounds = spoilt_by_.size()});
      if (!round) return propagate(round);
      if (ending_) break;
      if (!round->spoilt_by.empty()) spoilt_by_.push_back(round->spoilt_by);
      ending_ = round->spoilt_by.empty() || settings_.keeps_spoilt ? keep(std::move(*round)) : discard();
    }
    bench_.mark_doubtful(rounds_);
    mark_unequal_failures();
    return BenchResult{judge(), *ending_, std::move(spoilt_by_), std::move(failed_runs_)};
  }

 private:
  struct Round {
    std::vector<GroupRun> runs;  // by command
    std::string spoilt_by;
    std::vector<std::size_t> failed;  // commands
  };

  std::size_t count() const { return rounds_.groups.front().runs.size(); }

  // A command that crashes early looks fast and lean. The trimmed mean bears that in a fifth of the rounds.
  void mark_unequal_failures() {
    const GroupComparison named{rounds_};
    for (std::size_t command = 1; command < failed_runs_.size(); ++command) {
      const auto [fewer, more] = std::minmax(failed_runs_.front(), failed_runs_[command]);
      if (5 * (more - fewer) <= count()) continue;
      rounds_.groups[command].why_no_verdict =
          fmt::format("{} failed in {} of {}, and {} in {}", named.label(command), failed_runs_[command],
                      count_of(count(), "run"), named.label(0), failed_runs_.front());
    }
  }

  GroupComparison judge() const {
    if (settings_.runs) return compare_groups(rounds_);
    return ending_ == BenchEnding::verdict ? rule_.judge(rounds_) : rule_.judge_last(rounds_);
  }

  Result<Round> run_round(BenchProgress progress) {
    std::vector<std::size_t> order(rounds_.groups.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random_);
    Round round{std::vector<GroupRun>(order.size())};
    for (const std::size_t command : order) {
      if (!progress.is_warm_up) progress.elapsed = clock_.steady() - started_;
      auto run = bench_.run(command, progress);
      if (!run) return propagate(run);
      if (!*run) {
        ending_ = BenchEnding::interrupted;
        break;
      }
      round.runs[command] = {.values = std::move((*run)->values), .start_s = to_seconds(progress.elapsed)};
      if ((*run)->has_failed) round.failed.push_back(command);
      if (round.spoilt_by.empty()) round.spoilt_by = (*run)->spoilt_by;
      if (!round.spoilt_by.empty() && !progress.is_warm_up && !settings_.keeps_spoilt) break;
    }
    return round;
  }

  // These two say how the rounds end, if they do.
  std::optional<BenchEnding> keep(Round round) {
    for (std::size_t command = 0; command < round.runs.size(); ++command)
      rounds_.groups[command].runs.push_back(std::move(round.runs[command]));
    for (const std::size_t command : round.failed) ++failed_runs_[command];
    spoilt_in_a_row_ = 0;
    last_kept_ = clock_.steady();
    if (settings_.runs) return count() >= *settings_.runs ? std::optional(BenchEnding::runs) : std::nullopt;
    if (rule_.looks_after(count())) {
      bench_.mark_doubtful(rounds_);
      if (rule_.is_settled(rounds_)) return BenchEnding::verdict;
    }
    if (count() >= settings_.max_runs) return BenchEnding::max_runs;
    return is_out_of_time() ? std::optional(BenchEnding::time_limit) : std::nullopt;
  }

  std::optional<BenchEnding> discard() {
    const Duration left = last_kept_ + std::min(kLongestDisturbance, settings_.max_time) - clock_.steady();
    if (is_out_of_time()) return BenchEnding::time_limit;
    if (++spoilt_in_a_row_ >= kMostSpoiltInARow && left <= 0s) return BenchEnding::disturbed;
    bench_.wait_for_quiet(std::clamp<Duration>(left, 0s, kLongestWaitForQuiet));
    return std::nullopt;
  }

  bool is_out_of_time() const {
    return !settings_.runs && count() >= settings_.min_runs.value_or(kFewestRunsToJudge) &&
           clock_.steady() - started_ >= settings_.max_time;
  }

  Bench& bench_;
  RunGroups rounds_;
  const RoundSettings& settings_;
  StoppingRule rule_;
  const Clock& clock_;
  std::mt19937 random_;
  std::vector<std::size_t> failed_runs_;  // by command
  std::optional<BenchEnding> ending_;
  SteadyTime started_;
  SteadyTime last_kept_;
  std::vector<std::string> spoilt_by_;
  std::size_t spoilt_in_a_row_ = 0;
};

}  // namespace

std::string_view ending_name(BenchEnding ending) {
  constexpr std::array<std::string_view, 6> kNames{"runs",     "verdict",   "time_limit",
                                                   "max_runs", "disturbed", "interrupted"};
  return kNames[static_cast<std::size_t>(ending)];
}

Result<BenchResult> run_rounds(Bench& bench, RunGroups rounds, const RoundSettings& settings,
                               std::vector<std::string> awaited, std::vector<Check> checks, const Clock& clock) {
  rounds.is_paired = true;
  StoppingRule rule(std::max(settings.min_runs.value_or(0), kUsualFirstLook), std::move(awaited), std::move(checks));
  return RoundLoop(bench, std::move(rounds), settings, std::move(rule), clock).run();
}

}  // namespace gpuvane
