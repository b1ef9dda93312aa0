#include "launch/sweep/job_meter.h"

#include <algorithm>

namespace gpuvane {
namespace {

// Of all processes on the card, or of one keeper's. Unknown if any is.
std::optional<double> summed_utilization(const GpuSlot& place, std::optional<int> keeper = std::nullopt) {
  double sum = 0;
  for (const GpuProcess& tenant : place.tenants) {
    if (keeper && tenant.keeper != keeper) continue;
    const auto percent = tenant.process.metrics.number(Field::utilization_percent);
    if (!percent) return std::nullopt;
    sum += *percent;
  }
  return sum;
}

}  // namespace

void CardEnergy::add(const Frame& frame, SteadyTime now) {
  const SamplePosition moment{.sample = looks_++, .elapsed = now.time_since_epoch()};
  for (const DeviceSample& gpu : frame.gpus) {
    Card& card = cards_[gpu.index()];
    const EnergyStep step = card.meter.add(moment, gpu.metrics);
    const auto total = card.meter.total();
    card.step_j = total ? std::optional(step.by(total->method)) : std::nullopt;
  }
}

std::optional<double> CardEnergy::last_step_j(int gpu) const {
  const auto card = cards_.find(gpu);
  return card == cards_.end() ? std::nullopt : card->second.step_j;
}

JobMeter::JobMeter(std::span<const GpuSlot> before, SteadyTime now) : last_look_(now) {
  for (const GpuSlot& place : before) seats_[place.key] = {place.foreign_mib, 1.0 / (place.jobs() + 1)};
}

void JobMeter::observe(int keeper, std::span<const GpuSlot> places, const CardEnergy& energy, SteadyTime now) {
  const double seconds = to_seconds(now - std::exchange(last_look_, now));
  for (const GpuSlot& place : places) {
    const auto booking = std::ranges::find(place.ledger_view, keeper, [](const Booking& b) { return b.claim.keeper; });
    if (keeper != 0 && booking != place.ledger_view.end()) observe_booking(place, *booking, seconds);
    // Also on the look just after its end. MIG instances have no figure of their own.
    const auto seat = seats_.find(place.key);
    const auto step_j = seat == seats_.end() || place.is_mig() ? std::nullopt : energy.last_step_j(place.gpu());
    if (step_j && is_whole_) usage_.energy_j = usage_.energy_j.value_or(0) + *step_j * seat->second.energy_share;
  }
}

void JobMeter::observe_booking(const GpuSlot& place, const Booking& booking, double seconds) {
  Seat& seat = seats_.try_emplace(place.key, Seat{place.foreign_mib}).first->second;
  // Where processes cannot be told apart, all that is new on a card of its own is the job's.
  const bool takes_the_rest = !booking.mib && booking.allocated_mib == 0;
  const double mib = takes_the_rest ? place.foreign_mib - seat.foreign_before_mib : booking.allocated_mib;
  if (mib > 0) usage_.peak_mib = std::max(usage_.peak_mib.value_or(0), mib);

  const bool is_alone = !booking.mib || place.jobs() == 1;
  const auto own = is_alone ? place.utilization : summed_utilization(place, booking.claim.keeper);
  if (own) {
    busy_percent_seconds_ += std::min(*own, 100.0) * seconds;
    measured_seconds_ += seconds;
  }
  const double all = summed_utilization(place).value_or(0);
  if (is_alone) {
    seat.energy_share = 1;
  } else {
    seat.energy_share = own && all > 0 ? *own / all : 1.0 / place.jobs();
  }
}

JobUsage JobMeter::usage() const {
  JobUsage usage = usage_;
  if (measured_seconds_ > 0) usage.utilization_percent = busy_percent_seconds_ / measured_seconds_;
  return usage;
}

}  // namespace gpuvane
