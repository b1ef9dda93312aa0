#pragma once

#include <algorithm>
#include <optional>

#include "backends/sources.h"

namespace gpuvane {

// Counters move in steps of a millisecond or more, so a rate over a very short time is mostly noise. A rate that is
// asked for again within this time repeats its last value.
inline constexpr Duration kShortestRateWindow = 90ms;

// Wraps `read` so that its result is reused until it is `lifetime` old. This lets several fields share one read.
template <typename Read>
auto cached(const Clock& clock, Duration lifetime, Read read) {
  struct Memory {
    Read read;
    std::optional<std::invoke_result_t<Read&>> value;
    SteadyTime time;
  };
  return [&clock, lifetime, memory = std::make_shared<Memory>(Memory{std::move(read)})]() -> const auto& {
    if (!memory->value || clock.steady() - memory->time >= lifetime) {
      memory->value = memory->read();
      memory->time = clock.steady();
    }
    return *memory->value;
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
