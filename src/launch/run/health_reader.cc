#include "launch/run/health_reader.h"

#include <algorithm>
#include <vector>

#include "engine/sampler.h"
#include "launch/placement/placement.h"
#include "model/health.h"

namespace gpuvane {
namespace {

constexpr Duration kHealthPeriod = 3s;

}  // namespace

void HealthReader::mark_unhealthy(std::span<GpuSlot> slots, std::span<const SlotKey> candidates, const Need& need,
                                  SteadyTime now) {
  std::vector<int> due;
  for (const GpuSlot& slot : slots) {
    const auto known = readings_.find(slot.gpu());
    if (known != readings_.end() && now - known->second.time < kHealthPeriod) continue;
    const bool has_room =
        std::ranges::count(candidates, slot.key) > 0 && block_reason_at(slot, need) == BlockReason::none;
    // The instances of one card come one after another.
    const bool is_listed = !due.empty() && due.back() == slot.gpu();
    if ((has_room || is_unhealthy(slot.gpu())) && !is_listed) due.push_back(slot.gpu());
  }
  if (!due.empty()) {
    const Frame frame = Sampler(engine_, due, {.fields = kHealthFields}).sample_patiently();
    for (const DeviceSample& gpu : frame.gpus) {
      const auto fault = judge_health(gpu).fault;
      readings_[gpu.index()] = {now, fault ? fault->describe() : ""};
    }
  }
  for (GpuSlot& slot : slots) {
    if (is_unhealthy(slot.gpu()) && slot.trouble.empty())
      slot.trouble = fmt::format("unhealthy: {} (--allow-unhealthy would use it)", readings_.at(slot.gpu()).fault);
  }
}

}  // namespace gpuvane
