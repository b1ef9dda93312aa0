#include "analysis/starvation/dip_counter.h"

#include <algorithm>

namespace gpuvane {
namespace {

constexpr double kLeastBusyPercent = 40;
// A dip begins below the first share of the busy level and ends at the second. The two differ so that noise does not
// split one dip into several.
constexpr double kDipBegins = 0.6;
constexpr double kDipEnds = 0.75;

constexpr std::uint64_t kFewestRegularCycles = 4;
constexpr double kLeastLoss = 0.1;  // the share of the cycles' time that the dips must cost

// The busy level jumps to a reading that is far above it. Otherwise it trails the readings, and falls more slowly than
// it rises, so that the edges of dips do not drag it down.
double next_busy_level(double level, double percent) {
  if (kDipEnds * percent > level) return percent;
  return level + (percent - level) / (percent > level ? 8 : 32);
}

double ratio(double part, std::uint64_t whole) { return part / static_cast<double>(whole); }

}  // namespace

void DipCounter::Cycles::add(const Span& cycle, double lost) {
  ++count;
  samples += cycle.samples();
  time += cycle.nominal_duration();
  lost_samples += lost;
}

void DipCounter::add(const SamplePosition& now, double percent) {
  double& level = job_.busy_percent;
  if (percent >= kDipEnds * level) {
    job_.in_dip = false;
    level = next_busy_level(level, percent);
    if (job_.dip_start) busy_percent_.add(percent);
    return;
  }
  if (!job_.in_dip && percent < kDipBegins * level && level >= kLeastBusyPercent) begin_dip(now);
  if (job_.in_dip) job_.lost_samples += 1 - percent / level;
}

void DipCounter::begin_dip(const SamplePosition& now) {
  if (job_.dip_start) {
    const Span cycle{*job_.dip_start, now};
    const auto [shorter, longer] = std::minmax({cycle.samples(), job_.last_cycle_samples});
    all_.add(cycle, job_.lost_samples);
    const bool is_like_previous = longer - shorter <= std::max<std::uint64_t>(longer / 3, 1);
    if (is_like_previous) {
      regular_.add(cycle, job_.lost_samples);
      span_ = {span_ ? span_->start : cycle.start, now};
    }
    job_.last_cycle_samples = cycle.samples();
  }
  job_.in_dip = true;
  job_.dip_start = now;
  job_.lost_samples = 0;
}

std::optional<RegularDips> DipCounter::regular_dips() const {
  if (regular_.count < kFewestRegularCycles) return std::nullopt;
  // Two thirds of the cycles must be regular. The first is not counted, as it has none before it to match.
  if (3 * regular_.count < 2 * (all_.count - 1)) return std::nullopt;
  const double loss = ratio(regular_.lost_samples, regular_.samples);
  // The dips must also cost a fair share of the whole working time, which a short spell in a long run does not.
  const std::uint64_t working_samples = std::max(regular_.samples, busy_percent_.count());
  if (loss < kLeastLoss || ratio(regular_.lost_samples, working_samples) < kLeastLoss / 2) return std::nullopt;
  return RegularDips{.span = *span_,
                     .count = all_.count,
                     .period = regular_.time / static_cast<long>(regular_.count),
                     .busy_percent = *busy_percent_.mean(),
                     .lost_share = loss};
}

}  // namespace gpuvane
