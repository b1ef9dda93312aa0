#include "base/time.h"

#include <ctime>

#include <fmt/format.h>

#include "base/system.h"

namespace gpuvane {
namespace {

class SystemClock final : public Clock {
 public:
  SteadyTime steady() const override { return std::chrono::floor<Duration>(std::chrono::steady_clock::now()); }
  WallTime wall() const override { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }
  Duration suspended() const override { return time_since_boot() - steady().time_since_epoch(); }
};

using BreakDown = std::tm* (*)(const std::time_t*, std::tm*);

std::string format_time(WallTime time, BreakDown break_down, char separator, std::string_view zone) {
  const auto whole = std::chrono::floor<std::chrono::seconds>(time);
  const std::time_t seconds = whole.time_since_epoch().count();
  std::tm parts{};
  break_down(&seconds, &parts);
  return fmt::format("{:04}-{:02}-{:02}{}{:02}:{:02}:{:02}.{:03}{}", parts.tm_year + 1900, parts.tm_mon + 1,
                     parts.tm_mday, separator, parts.tm_hour, parts.tm_min, parts.tm_sec, (time - whole) / 1ms, zone);
}

std::string format_two_units(long large, std::string_view large_unit, long small, std::string_view small_unit) {
  if (small == 0) return fmt::format("{} {}", large, large_unit);
  return fmt::format("{} {} {} {}", large, large_unit, small, small_unit);
}

}  // namespace

const Clock& system_clock() {
  // Never destroyed: a thread abandoned in a driver call may come back and read it while the program exits.
  static const auto* clock = new SystemClock;
  return *clock;
}

std::string format_utc(WallTime time) { return format_time(time, gmtime_r, 'T', "Z"); }

std::string format_local(WallTime time) { return format_time(time, localtime_r, ' ', ""); }

Zone local_zone(WallTime time) {
  const std::time_t seconds = time.time_since_epoch() / 1s;
  std::tm parts{};
  if (localtime_r(&seconds, &parts) == nullptr) return {"UTC", 0s};
  return {parts.tm_zone, parts.tm_gmtoff * 1s};
}

std::string format_duration(Duration duration) {
  if (duration < 10s) return fmt::format("{:.2g} s", to_seconds(duration));
  const long seconds = (duration + 500ms) / 1s;
  if (seconds < 120) return fmt::format("{} s", seconds);
  if (seconds < 3600) return format_two_units(seconds / 60, "min", seconds % 60, "s");
  const long minutes = (seconds + 30) / 60;
  if (minutes < 48 * 60) return format_two_units(minutes / 60, "h", minutes % 60, "min");
  const long hours = (minutes + 30) / 60;
  return format_two_units(hours / 24, "d", hours % 24, "h");
}

}  // namespace gpuvane
