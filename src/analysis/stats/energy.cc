#include "analysis/stats/energy.h"

namespace gpuvane {

EnergyStep EnergyMeter::add(const SamplePosition& now, const Metrics& metrics) {
  EnergyStep gained;
  if (auto joules = metrics.number(Field::energy_j)) {
    // The counter starts again from zero when the driver is reloaded.
    if (last_counter_ && *joules >= last_counter_->value) {
      gained.counted_j = *joules - last_counter_->value;
      counted_.covered += Span{last_counter_->at, now}.duration().value_or(0s);
    }
    last_counter_ = {now, *joules};
  }
  if (auto watts = metrics.number(Field::power_w)) {
    if (last_power_ && last_power_->at.sample + 1 == now.sample && !now.after_gap) {
      const Duration step = Span{last_power_->at, now}.duration().value_or(0s);
      gained.integrated_j = (last_power_->value + *watts) / 2 * to_seconds(step);
      integrated_.covered += step;
    }
    last_power_ = {now, *watts};
  }
  counted_.joules += gained.counted_j;
  integrated_.joules += gained.integrated_j;
  return gained;
}

std::optional<Energy> EnergyMeter::total() const {
  // The counter is preferred, with two exceptions. It moves in steps, so over a short run it may not have moved at all.
  // And it may have stopped answering early in the run.
  if (counted_.joules > 0 && counted_.covered >= integrated_.covered / 2) return counted_;
  if (integrated_.covered > 0s) return integrated_;
  return std::nullopt;
}

}  // namespace gpuvane
