#include "analysis/stats/energy.h"

#include <algorithm>
#include <utility>

namespace gpuvane {

double EnergyMeter::add_counter(const SamplePosition& now, double joules) {
  const auto last = std::exchange(last_counter_, Reading{now, joules});
  // The counter starts again from zero when the driver is reloaded.
  if (!last || joules < last->value) return 0;
  counted_.covered += std::max<Duration>(Span{last->at, now}.duration().value_or(0s), 0s);
  counted_.joules += joules - last->value;
  return joules - last->value;
}

EnergyStep EnergyMeter::add(const SamplePosition& now, const Metrics& metrics) {
  EnergyStep gained;
  if (auto joules = metrics.number(Field::energy_j)) gained.counted_j = add_counter(now, *joules);
  if (auto watts = metrics.number(Field::power_w)) {
    if (last_power_ && last_power_->at.sample + 1 == now.sample && !now.after_gap) {
      const Duration step = Span{last_power_->at, now}.duration().value_or(0s);
      gained.integrated_j = (last_power_->value + *watts) / 2 * to_seconds(step);
      integrated_.covered += step;
    }
    last_power_ = {now, *watts};
  }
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
