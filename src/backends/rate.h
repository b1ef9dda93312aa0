#pragma once

#include <algorithm>
#include <optional>

#include "backends/sources.h"

namespace gpuvane {

// Counters move in steps of a millisecond or more, so a rate over a very short time is mostly noise. A rate that is
// asked for again within this time repeats its last value.
inline constexpr Duration kShortestRateWindow = 90ms;

// An engine that is busy for this many nanoseconds in each second has a load of 1%.
inline constexpr double kBusyNsPerPercent = 1e7;

// Wraps `read` so that its result is reused until it is `lifetime` old. This lets several fields share one read.
template <typename Read>
auto cached(const Clock& clock, Duration lifetime, Read read) {
  struct Cache {
    Read read;
    std::optional<std::invoke_result_t<Read&>> value;
    SteadyTime time;
  };
  return [&clock, lifetime, cache = std::make_shared<Cache>(Cache{std::move(read)})]() -> const auto& {
    if (!cache->value || clock.steady() - cache->time >= lifetime) {
      cache->value = cache->read();
      cache->time = clock.steady();
    }
    return *cache->value;
  };
}

// Turns a running total into its growth per second. If the total steps back, it is taken to have wrapped around at
// `wraps_at` where that is plausible. Otherwise it has been reset, and the rate is pending until the next reading.
Sources::Read rate_of(const Clock& clock, Sources::Read total, std::optional<double> wraps_at = std::nullopt);

// Applies `function` to the numbers that `read` gives, and rounds the result.
Sources::Read converted(Sources::Read read, std::function<double(double)> function);

// These give the highest, or the sum, of several readings. If any reading has no number, that reading is the result.
Sources::Read highest_of(std::vector<Sources::Read> reads);
Sources::Read sum_of(std::vector<Sources::Read> reads);

inline double clamp_percent(double percent) { return std::clamp(percent, 0.0, 100.0); }

}  // namespace gpuvane
