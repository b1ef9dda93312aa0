#pragma once

// What the calls to a realistic driver cost.
//
// - A list of processes, the fan, memory and utilization are from MangoHud's pull request 2104, on an RTX 4090 laptop.
//   That a list locks all GPUs is from NVIDIA's open kernel module.
// - Power is from gpustat's issue 76, on a K40m, and PCIe throughput is from nvml.h.
// - Any other call is assumed to cost as much as reading memory, and the size of a context is assumed too.
// - The time to start (Realism::start_s) is derived from the totals in mig-parted's pull request 332, on eight cards.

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
