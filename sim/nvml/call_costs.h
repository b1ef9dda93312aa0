#pragma once

// What the calls to a realistic driver cost. docs/simulator.md gives the source of each figure.

#include <algorithm>
#include <array>
#include <string_view>

#include "model/functions.h"

namespace sim {

struct CallCost {
  std::string_view part_of_name;
  double seconds = 0;
  bool lists_processes = false;
};

// The first row that matches counts, and the last matches every call.
inline constexpr auto kCallCosts = std::to_array<CallCost>({
    {"RunningProcesses", 4.5e-3, true},
    {"GetPcieThroughput", 20e-3},
    {"GetPowerUsage", 360e-6},
    {"GetFanSpeed", 137e-6},
    {"GetUtilizationRates", 2.5e-6},
    {"", 11.6e-6},
});

constexpr const CallCost& cost_of(Function function) {
  const std::string_view name = kFunctions[function.index].name;
  return *std::ranges::find_if(kCallCosts,
                               [&](const CallCost& cost) { return name.find(cost.part_of_name) != name.npos; });
}

}  // namespace sim
