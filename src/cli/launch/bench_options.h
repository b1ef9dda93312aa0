#pragma once

// The options of `bench`. Those that hyperfine has too are spelled as there, but -p, -n, -m and --output keep the
// meanings that they have in gpuvane's other commands.

#include "launch/bench/bench_plan.h"
#include "launch/bench/rounds.h"
#include "launch/limits/limit_options.h"
#include "options/metric_option.h"

namespace gpuvane {

struct BenchSettings {
  LaunchSettings launch;
  BenchRequest request;
  RoundSettings rounds;
  std::vector<OutputMetric> metrics;
  double margin_percent = kDefaultMarginPercent;
  bool ignores_failure = false;
  bool shows_output = false;
};

std::vector<Option> bench_options();

// Joins the words of hyperfine's -L NAME VALUES and -P NAME MIN MAX into one value each.
void respell_bench_options(std::vector<std::string>& words);

Result<BenchSettings> read_bench_settings(const Arguments& arguments);

// The thresholds of --fail-on, which may name any measure of the benchmark. They point into `named`, and that into
// `rounds`.
Result<std::vector<Check>> read_bench_checks(const Arguments& arguments, const RunGroups& rounds,
                                             std::vector<Measure>& named);

}  // namespace gpuvane
