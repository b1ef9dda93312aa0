#include "cli/command.h"
#include "cli/console.h"
#include "cli/gpu_access.h"
#include "process/command.h"

namespace gpuvane {
namespace {

constexpr std::string_view kDriverCommand = "serve-driver";

}  // namespace

nvml::DriverProgram own_driver_program(Duration release_time) {
  return {kOwnProgram, {"gpuvane-driver", std::string(kDriverCommand)}, release_time, warn};
}

Command driver_command() {
  return {.name = kDriverCommand, .run = [](const Arguments& /*arguments*/) -> Result<int> { nvml::serve_driver(); }};
}

}  // namespace gpuvane
