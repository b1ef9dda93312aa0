#pragma once

// What `bench` runs: each command with every combination of the parameters, and the lines that go around them.

#include <optional>
#include <string>
#include <vector>

#include "analysis/groups/group_comparison.h"
#include "launch/sweep/plan/plan.h"

namespace gpuvane {

inline constexpr std::size_t kMostBenchCommands = 100;

struct BenchRequest {
  std::vector<std::string> commands;
  std::vector<Parameter> parameters;
  std::vector<std::string> names;
  std::string setup;
  std::vector<std::string> prepares;  // none, one for all the commands, or one for each
  std::string cleanup;
  std::vector<std::string> shell;  // its program and options; empty for the one that sweeps use
};

struct BenchLine {
  CommandSpec command;
  std::string shown;  // printable
  bool is_measured = false;
};

// All numbers are positions in `lines`.
struct BenchPlan {
  struct Variant {
    std::size_t measured;
    std::optional<std::size_t> prepare;
  };

  std::vector<BenchLine> lines;
  std::vector<std::size_t> setups;
  std::vector<Variant> variants;
  std::vector<std::size_t> cleanups;
  std::vector<RunGroup> groups;  // one for each variant, without runs
};

// Every line gets the `environment` and the `placeholders` of the cards.
Result<BenchPlan> plan_bench(const BenchRequest& request, const EnvironmentChanges& environment = {},
                             const Placeholders& placeholders = {});

// hyperfine's --parameter-scan: the numbers from `first` up to `last`, in steps that may be decimal.
Result<std::vector<std::string>> scan_values(std::string_view first, std::string_view last, std::string_view step);

}  // namespace gpuvane
