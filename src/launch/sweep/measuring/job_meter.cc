#include "launch/sweep/measuring/job_meter.h"

#include <algorithm>

namespace gpuvane {
namespace {

// The summed utilization of all processes on the slot, or of one keeper's. It is unknown if that of any of them is.
std::optional<double> summed_utilization(const GpuSlot& slot, std::optional<int> keeper = std::nullopt) {
  double sum = 0;
  for (const GpuProcess& gpu_process : slot.processes) {
    if (keeper && gpu_process.keeper != keeper) continue;
    const auto percent = gpu_process.process.metrics.number(Field::utilization_percent);
    if (!percent) return std::nullopt;
    sum += *percent;
  }
  return sum;
}

}  // namespace

void CardEnergy::add(const Frame& frame, SteadyTime now) {
  for (const DeviceSample& gpu : frame.gpus) {
    Card& card = cards_[gpu.index()];
    card.step_j.reset();
    if (!gpu.metrics.number(Field::energy_j) && !gpu.metrics.number(Field::power_w)) continue;
    // Only samples with a reading are counted, so the first one after a stall accounts for all the time since.
    const EnergyStep step = card.meter.add({.sample = card.samples++, .elapsed = now.time_since_epoch()}, gpu.metrics);
    const auto total = card.meter.total();
    card.step_j = total ? std::optional(step.by(total->method)) : std::nullopt;
  }
}

std::optional<double> CardEnergy::last_step_j(int gpu) const {
  const auto card = cards_.find(gpu);
  return card == cards_.end() ? std::nullopt : card->second.step_j;
}

JobMeter::JobMeter(std::span<const GpuSlot> before, SteadyTime now) : last_sample_(now) {
  for (const GpuSlot& slot : before) uses_[slot.key] = {slot.unreserved_mib, 1.0 / (slot.jobs() + 1)};
}

void JobMeter::observe(int keeper, std::span<const GpuSlot> slots, const CardEnergy& energy, SteadyTime now) {
  const double seconds = to_seconds(now - std::exchange(last_sample_, now));
  for (const GpuSlot& slot : slots) {
    const auto reservation =
        std::ranges::find(slot.reservations, keeper, [](const SlotReservation& other) { return other.entry.keeper; });
    if (keeper != 0 && reservation != slot.reservations.end()) observe_reservation(slot, *reservation, seconds);
    // Energy is also added for the first sample after the job's end, which covers its last moments. MIG instances have
    // no energy figure of their own.
    const auto use = uses_.find(slot.key);
    if (use == uses_.end() || slot.is_mig()) continue;
    const auto step_j = energy.last_step_j(slot.gpu());
    use->second.lacks_last_step = !step_j;
    if (step_j && saw_the_start_) usage_.energy_j = usage_.energy_j.value_or(0) + *step_j * use->second.energy_share;
  }
}

void JobMeter::observe_reservation(const GpuSlot& slot, const SlotReservation& reservation, double seconds) {
  SlotUse& use = uses_.try_emplace(slot.key, SlotUse{slot.unreserved_mib}).first->second;
  // If the job has a whole card but none of its processes can be seen, all new memory on the card is taken to be the
  // job's.
  const bool takes_the_rest = !reservation.mib && reservation.allocated_mib == 0;
  const double mib = takes_the_rest ? slot.unreserved_mib - use.unreserved_before_mib : reservation.allocated_mib;
  if (mib > 0) usage_.peak_mib = std::max(usage_.peak_mib.value_or(0), mib);

  const bool is_alone = !reservation.mib || slot.jobs() == 1;
  const auto own = is_alone ? slot.utilization : summed_utilization(slot, reservation.entry.keeper);
  if (own) {
    busy_percent_seconds_ += std::min(*own, 100.0) * seconds;
    measured_seconds_ += seconds;
  } else if (!slot.trouble.empty()) {
    unmeasured_seconds_ += seconds;
  }
  const double all = summed_utilization(slot).value_or(0);
  if (is_alone) {
    use.energy_share = 1;
  } else {
    use.energy_share = own && all > 0 ? *own / all : 1.0 / slot.jobs();
  }
}

JobUsage JobMeter::usage() const {
  JobUsage usage = usage_;
  if (std::ranges::any_of(uses_, [](const auto& use) { return use.second.lacks_last_step; })) usage.energy_j.reset();
  if (measured_seconds_ > unmeasured_seconds_) usage.utilization_percent = busy_percent_seconds_ / measured_seconds_;
  return usage;
}

}  // namespace gpuvane
