#pragma once

#include <chrono>
#include <string>

namespace gpuvane {

using namespace std::chrono_literals;

using Duration = std::chrono::microseconds;
using WallTime = std::chrono::time_point<std::chrono::system_clock, Duration>;
using SteadyTime = std::chrono::time_point<std::chrono::steady_clock, Duration>;

// The source of time, which tests replace. Schedules and durations use the steady clock. The wall clock can jump, so it
// is used only for timestamps.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual SteadyTime steady() const = 0;
  virtual WallTime wall() const = 0;

  // Returns how long the machine has been suspended since it booted. The steady clock does not count that time.
  virtual Duration suspended() const { return 0s; }
};

const Clock& system_clock();

constexpr double to_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

constexpr Duration from_seconds(double seconds) {
  return std::chrono::round<Duration>(std::chrono::duration<double>(seconds));
}

// "2026-03-01T10:00:00.123Z"
std::string format_utc(WallTime time);

enum class LocalTimeStyle {
  full,             // "2026-03-01 10:00:00.123"
  date_and_second,  // "2026-03-01 10:00:00"
  date_and_minute,  // "2026-03-01 10:00"
  day_and_minute,   // "03-01 10:00"
  day,              // "03-01"
  second,           // "10:00:00"
  minute,           // "10:00"
};

// In this machine's time zone. What the style leaves out is cut off, not rounded.
std::string format_local(WallTime time, LocalTimeStyle style = LocalTimeStyle::full);

struct Zone {
  std::string name;  // "CET"
  Duration offset;   // from UTC
};

// Returns the time zone that was in force on this machine at `time`.
Zone local_zone(WallTime time);

// Returns how far local time was ahead of UTC at the given moment.
inline Duration zone_offset_at(Duration since_1970) { return local_zone(WallTime(since_1970)).offset; }

}  // namespace gpuvane
