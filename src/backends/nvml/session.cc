#include "backends/nvml/session.h"

#include <fmt/format.h>

namespace gpuvane::nvml {
namespace {

std::string_view words_for(Return code) {
  switch (code) {
    case Return::no_permission:
      return "no permission to use /dev/nvidia*";
    case Return::operating_system:
      return "the operating system or a cgroup blocks access to /dev/nvidia*";
    case Return::insufficient_power:
      return "its power cables are not properly attached";
    case Return::irq_issue:
      return "the driver found a fault in its interrupts";
    case Return::uninitialized:
      return "the NVIDIA driver was unloaded or reloaded";
    case Return::driver_not_loaded:
      return "the NVIDIA driver is not loaded";
    case Return::version_mismatch:
      return "driver/library version mismatch; after a driver upgrade the machine needs a reboot";
    case Return::gpu_is_lost:
      return "fallen off the bus, or otherwise out of reach";
    case Return::reset_required:
      return "it needs a reset";
    case Return::gpu_not_found:
      return "GPU not found";
    case Return::unknown:
      return "unknown driver error";
    default:
      return "driver error";
  }
}

}  // namespace

std::string describe(Return code) { return fmt::format("{} (NVML error {})", words_for(code), static_cast<int>(code)); }

Status status_of(Return code) {
  switch (code) {
    case Return::success:
      return Status::ok;
    case Return::not_supported:
    case Return::function_not_found:
    case Return::argument_version_mismatch:
    case Return::deprecated:
      return Status::not_supported;
    case Return::no_permission:
    case Return::operating_system:
      return Status::no_permission;
    case Return::not_found:
    case Return::no_data:
    case Return::not_ready:
      return Status::no_data;
    default:
      return Status::error;
  }
}

Status ReadSession::check(Return code) {
  if (code == Return::gpu_is_lost || code == Return::reset_required || code == Return::gpu_not_found) lost_by_ = code;
  if (code == Return::uninitialized || code == Return::driver_not_loaded) lost_by_ = code;
  saw_unknown_error_ |= code == Return::unknown;
  return status_of(code);
}

}  // namespace gpuvane::nvml
