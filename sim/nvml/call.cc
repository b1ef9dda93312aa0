#include "nvml/call.h"

#include <array>
#include <chrono>
#include <cstdint>

namespace sim {
namespace {

// A handle is the address of one of these bytes: a card's, followed by those of its MIG devices.
constexpr unsigned kHandlesPerGpu = 1 + kMigSlices;
using Handles = std::array<char, kMaxGpus * kHandlesPerGpu>;

// Those from before a reload are stale.
Handles& current_handles() {
  static std::array<Handles, 16> sets;
  const Driver* const driver = Driver::get();
  return sets[driver == nullptr ? 0 : driver->reloads() % sets.size()];
}

bool exists(Address address, const Scenario& scenario) {
  if (address.gpu >= scenario.gpus.size()) return false;
  return !address.mig_device || *address.mig_device < scenario.gpus[address.gpu].card->mig_devices.size();
}

}  // namespace

nvmlDevice_t handle_of(Address address) {
  const unsigned slot = address.mig_device ? 1 + *address.mig_device : 0;
  return reinterpret_cast<nvmlDevice_t>(&current_handles()[address.gpu * kHandlesPerGpu + slot]);
}

std::optional<Address> address_of(nvmlDevice_t handle) {
  const Handles& handles = current_handles();
  const auto offset = reinterpret_cast<std::uintptr_t>(handle) - reinterpret_cast<std::uintptr_t>(handles.data());
  if (offset >= handles.size()) return std::nullopt;
  Address address{.gpu = static_cast<unsigned>(offset / kHandlesPerGpu)};
  if (const unsigned slot = offset % kHandlesPerGpu; slot > 0) address.mig_device = slot - 1;
  return address;
}

nvmlReturn_t begin_call(Function function, std::optional<Address> address) {
  Driver* driver = Driver::get();
  if (driver == nullptr) return NVML_ERROR_UNINITIALIZED;
  ++driver->state().calls[function.index];
  if (!driver->attached()) return NVML_ERROR_UNINITIALIZED;
  if (driver_branch() < kFunctions[function.index].since) return NVML_ERROR_FUNCTION_NOT_FOUND;
  if (!address) return driver->suffer_faults(function, std::nullopt);
  if (!exists(*address, driver->scenario())) return NVML_ERROR_INVALID_ARGUMENT;
  driver->pay_for(function);
  return driver->suffer_faults(function, address->gpu);
}

nvmlReturn_t begin_init(Function function) {
  Driver* driver = Driver::get();
  if (driver == nullptr) return NVML_ERROR_DRIVER_NOT_LOADED;
  ++driver->state().calls[function.index];
  return driver->suffer_faults(function, std::nullopt);
}

Gpu gpu_at(unsigned index) { return {Driver::get()->scenario().gpus.at(index), Driver::get()->state()}; }

int driver_branch() { return Driver::get()->scenario().driver_number.first; }

unsigned long long wall_clock_us() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
}

nvmlReturn_t give_text(char* out, unsigned capacity, std::string_view text) {
  if (out == nullptr) return NVML_ERROR_INVALID_ARGUMENT;
  if (text.size() >= capacity) return NVML_ERROR_INSUFFICIENT_SIZE;
  out[text.copy(out, text.size())] = '\0';
  return NVML_SUCCESS;
}

}  // namespace sim
