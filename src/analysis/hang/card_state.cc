#include "analysis/hang/card_state.h"

#include <cmath>
#include <utility>

#include "analysis/thresholds.h"

namespace gpuvane {
namespace {

constexpr double kPinnedPercent = 95;
constexpr double kMostIdlePercent = 1;
constexpr double kMostStuckMemoryBusyPercent = 1;

constexpr std::uint64_t kFewestSamplesOfLevel = 3;
constexpr double kLeastMemoryBusyLevel = 4;

// Power must fall to this share of the working level. Without a reading of the memory traffic it must fall further.
constexpr double kStuckPowerShare = 0.7;
constexpr double kStuckPowerShareAlone = 0.5;
// A light job works at little more than the power of a stuck card, so this share of the card's limit is low too.
constexpr double kStuckShareOfLimit = 0.3;

constexpr double kMostFlatPowerStep = 0.15;  // of the reading before

}  // namespace

CardState CardStateMeter::add(const Metrics& metrics, bool may_lack_level) {
  // This runs for every row of a log. GCC would copy a const optional through the stack, which is slow.
  auto percent = metrics.number(Field::utilization_percent);
  auto power_w = metrics.number(Field::power_w);
  const double before_w = std::exchange(previous_power_w_, power_w.value_or(kNoReading));
  const double used_mib = metrics.number(Field::memory_used_mib).value_or(kNoReading);
  const bool has_memory_changed = std::exchange(previous_used_mib_, used_mib) != used_mib;
  if (!percent) return CardState::working;
  if (*percent <= kMostIdlePercent) return has_memory_changed ? CardState::working : CardState::idle;

  if (*percent >= kPinnedPercent && is_far_below_level(metrics, may_lack_level)) {
    const bool is_flat =
        !power_w || before_w == kNoReading || std::abs(*power_w - before_w) <= kMostFlatPowerStep * before_w;
    return is_flat && !has_memory_changed ? CardState::stuck : CardState::working;
  }
  // A card that is pinned with no memory traffic may be stuck although that cannot be told, so it sets no level.
  auto memory_busy = metrics.number(Field::memory_busy_percent);
  if (*percent >= kWorkingPercent && (*percent < kPinnedPercent || memory_busy != 0)) {
    power_w_.add(power_w);
    memory_busy_percent_.add(memory_busy);
  }
  return CardState::working;
}

bool CardStateMeter::is_far_below_level(const Metrics& metrics, bool may_lack_level) const {
  auto power_w = metrics.number(Field::power_w);
  auto memory_busy = metrics.number(Field::memory_busy_percent);
  const bool has_power_level = power_w_.count() >= kFewestSamplesOfLevel;
  if (!memory_busy) return power_w && has_power_level && *power_w <= kStuckPowerShareAlone * *power_w_.mean();
  if (*memory_busy > kMostStuckMemoryBusyPercent) return false;

  const bool has_traffic_fallen =
      memory_busy_percent_.count() >= kFewestSamplesOfLevel && memory_busy_percent_.mean() >= kLeastMemoryBusyLevel;
  if (!power_w) return has_traffic_fallen;
  if (has_power_level && *power_w <= kStuckPowerShare * *power_w_.mean()) return true;
  const auto limit_w = metrics.number(Field::power_limit_w);
  const bool is_power_low = limit_w && *power_w <= kStuckShareOfLimit * *limit_w;
  return is_power_low && (has_traffic_fallen || may_lack_level);
}

}  // namespace gpuvane
