// Steers and observes a running simulation from outside.

#include <cinttypes>
#include <cstdio>
#include <exception>
#include <string_view>

#include "model/gpu.h"

namespace sim {
namespace {

constexpr const char* kUsage = R"(Usage: GPUVANE_SIM_SCENARIO=FILE control COMMAND
  reload   check the scenario, and make every running process read it again
  calls    print how often each NVML function has been called, by all processes
  hangs    print how many calls have begun to hang
  lock     print for how many seconds calls have held the driver's lock, in all processes
)";

void reload(const std::string& path) {
  const Scenario scenario = load_scenario(path);
  SharedState& state = SharedState::open(path);
  if (state.reloads.exchange(scenario.reloads) != scenario.reloads) {
    for (const GpuSpec& spec : scenario.gpus) Gpu(spec, state).reset_counters();
  }
  state.announce_revision();
  // A new load draws power from now on, not from when somebody next looks.
  for (const GpuSpec& spec : scenario.gpus) Gpu(spec, state).activity();
}

void print_calls(const SharedState& state) {
  for (std::size_t i = 0; i < kFunctions.size(); ++i) {
    std::printf("%s %" PRIu64 "\n", std::string(kFunctions[i].name).c_str(), state.calls[i].load());
  }
}

}  // namespace
}  // namespace sim

int main(int argc, char** argv) try {
  const std::string_view command = argc == 2 ? argv[1] : "";
  if (command == "reload") {
    sim::reload(sim::scenario_path());
  } else if (command == "calls") {
    sim::print_calls(sim::SharedState::open(sim::scenario_path()));
  } else if (command == "hangs") {
    std::printf("%" PRIu64 "\n", sim::SharedState::open(sim::scenario_path()).hangs.load());
  } else if (command == "lock") {
    std::printf("%.6f\n", static_cast<double>(sim::SharedState::open(sim::scenario_path()).driver_locked_us) / 1e6);
  } else {
    std::fputs(sim::kUsage, stderr);
    return 2;
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "control: %s\n", error.what());
  return 2;
}
