#pragma once

// `bench` compares commands by running them in rounds. A round has one run of each, in random order, so that drift and
// the place in the round favour none of them.
//
//   bench_plan.h      turns the commands, their parameters and their hooks into lines for the shell.
//   command_runner.h  is the process that keeps the reservation, and starts and times each line.
//   card_meter.h      tells from a card's samples what a run used, and whether something disturbed it.
//   run_sampler.h     takes those samples.
//   live_bench.h      joins these into the Bench that this file drives.
//
// The verdicts, and the rule for stopping, are in analysis/groups.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/groups/stopping_rule.h"
#include "base/time.h"

namespace gpuvane {

inline constexpr std::size_t kMostRounds = 10'000;

struct RoundSettings {
  std::size_t warmups = 1;
  std::optional<std::size_t> runs;  // without it, the stopping rule and the next three decide
  std::optional<std::size_t> min_runs;
  std::size_t max_runs = kMostRounds;
  Duration max_time = 5min;
  bool keeps_spoilt = false;
  std::uint32_t seed = 0;  // of the orders
};

struct BenchRun {
  std::vector<std::optional<double>> values;  // one for each measure
  std::string spoilt_by;                      // "GPU 0 was throttled (thermal)", or empty
  bool has_failed = false;                    // and counts all the same, with --ignore-failure
};

struct BenchProgress {
  bool is_warm_up = false;
  std::size_t round = 0;  // from 1
  std::size_t spoilt_rounds = 0;
  Duration elapsed{};  // since the warm-up ended
};

// What the rounds need of the machine. Tests make one up.
class Bench {
 public:
  virtual ~Bench() = default;

  // Fails if the command does. Gives nothing if the user has interrupted it.
  virtual Result<std::optional<BenchRun>> run(std::size_t command, const BenchProgress& progress) = 0;

  // Returns once the cards seem undisturbed, or after `longest`.
  virtual void wait_for_quiet(Duration longest) = 0;

  // Sets `why_no_verdict` on the measures that runs as short as these cannot show.
  virtual void mark_doubtful(RunGroups& rounds) const = 0;
};

enum class BenchEnding { runs, verdict, time_limit, max_runs, disturbed, interrupted };

std::string_view ending_name(BenchEnding ending);

struct BenchResult {
  GroupComparison comparison;
  BenchEnding ending = BenchEnding::runs;
  std::vector<std::string> spoilt_by;    // for each spoilt round
  std::vector<std::size_t> failed_runs;  // by command

  std::size_t rounds() const { return comparison.groups.front().runs.size(); }
};

// `rounds` has the measures and the groups, but no runs yet. The other two are as for StoppingRule.
Result<BenchResult> run_rounds(Bench& bench, RunGroups rounds, const RoundSettings& settings,
                               std::vector<std::string> awaited, std::vector<Check> checks, const Clock& clock);

}  // namespace gpuvane
