#include "tools/cuda_process.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <mutex>

namespace sim {
namespace {

std::optional<std::string_view> cuda_visible_devices() {
  const char* value = std::getenv("CUDA_VISIBLE_DEVICES");
  return value ? std::optional<std::string_view>(value) : std::nullopt;
}

}  // namespace

void spin_until(double time) {
  while (now() < time) continue;
}

CudaProcess::CudaProcess() : devices_(visible_devices(scenario_, cuda_visible_devices())), contexts_(devices_.size()) {}

void CudaProcess::select(std::size_t device) {
  if (device >= devices_.size()) throw CudaError("CUDA error: invalid device ordinal");
  current_ = device;
}

bool CudaProcess::try_allocate(double mib) {
  const Gpu card = gpu();
  const std::lock_guard lock(state_.driver_lock);  // a real allocation waits for the process lists too
  return card.allocate(context(card), mib);
}

void CudaProcess::allocate(double mib) {
  if (try_allocate(mib)) return;
  throw CudaError("CUDA out of memory. Tried to allocate " + std::to_string(std::llround(mib)) + " MiB");
}

void CudaProcess::change(const std::function<void(Client&, double)>& edit) {
  const Gpu card = gpu();
  card.change(context(card), edit);
}

void CudaProcess::use_sms(double share) {
  change([&](Client& client, double) { client.sm_share = share; });
}

void CudaProcess::wait_in_collective(bool waits) {
  change([&](Client& client, double) { client.waits_in_collective = waits; });
}

void CudaProcess::launch(double seconds) {
  change([&](Client& client, double time) { client.queued_until = std::max(client.queued_until, time) + seconds; });
}

double CudaProcess::queued_until() { return context(gpu()).client.queued_until; }

void CudaProcess::stop() {
  for (current_ = 0; current_ < contexts_.size(); ++current_) {
    if (contexts_[current_] != nullptr) change([](Client& client, double) { client.load = 0; });
  }
}

// Reads the scenario again if it has been revised, so that the card's totals are not reckoned from an old one.
Gpu CudaProcess::gpu() {
  if (current_ >= devices_.size()) throw CudaError("CUDA error: no CUDA-capable device is detected");
  if (const std::uint32_t revision = state_.revision; revision != revision_) {
    revision_ = revision;
    scenario_ = load_scenario(path_);
  }
  return {scenario_.gpus.at(devices_[current_].gpu), state_};
}

// As in CUDA, a process appears on a card when it first uses it.
Context& CudaProcess::context(const Gpu& gpu) {
  Context*& context = contexts_[current_];
  if (context == nullptr) context = gpu.create_context(devices_[current_].mig_device);
  if (context == nullptr) throw CudaError("CUDA error: all CUDA-capable devices are busy or unavailable");
  return *context;
}

}  // namespace sim
