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

}  // namespace

const Clock& system_clock() {
  // The clock is never destroyed, because a thread that was abandoned in a driver call may return and read it while the
  // program exits.
  static const auto* clock = new SystemClock;
  return *clock;
}

std::string format_utc(WallTime time) { return format_time(time, gmtime_r, 'T', "Z"); }

std::string format_local(WallTime time, LocalTimeStyle style) {
  std::string full = format_time(time, localtime_r, ' ', "");
  // The positions count from the end, because a year may have more than four digits.
  const auto from = [&](std::string_view rest) { return full.size() - rest.size(); };
  const std::size_t month = from("03-01 10:00:00.123");
  const std::size_t hour = from("10:00:00.123");
  const std::size_t after_minute = from(":00.123");
  const std::size_t after_second = from(".123");
  switch (style) {
    case LocalTimeStyle::date_and_second:
      return full.substr(0, after_second);
    case LocalTimeStyle::date_and_minute:
      return full.substr(0, after_minute);
    case LocalTimeStyle::day_and_minute:
      return full.substr(month, after_minute - month);
    case LocalTimeStyle::day:
      return full.substr(month, hour - 1 - month);
    case LocalTimeStyle::second:
      return full.substr(hour, after_second - hour);
    case LocalTimeStyle::minute:
      return full.substr(hour, after_minute - hour);
    case LocalTimeStyle::full:
      break;
  }
  return full;
}

Zone local_zone(WallTime time) {
  const std::time_t seconds = time.time_since_epoch() / 1s;
  std::tm parts{};
  if (localtime_r(&seconds, &parts) == nullptr) return {"UTC", 0s};
  return {parts.tm_zone, parts.tm_gmtoff * 1s};
}

}  // namespace gpuvane
