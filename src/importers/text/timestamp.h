#pragma once

// Reads the times in logs. The style of a column is found once, from a sample of its cells, and every row must then be
// in that style. This is what keeps the torn end of a time, such as "03.000", from being read as a time in another
// style.

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/time.h"

namespace gpuvane::importers {

// How a log writes its times.
enum class TimeStyle {
  instant,         // 2026/03/01 10:00:00.123, ISO 8601, the output of `date`, or a number since 1970
  day_first,       // 13/03/2026 10:00:00
  month_first,     // 03/13/2026 10:00:00
  ambiguous_date,  // 01/03/2026 10:00:00, of which only the time of day is certain
  serial_days,     // 46082.41667, a spreadsheet's days since 1900
  time_of_day,     // 10:00:00
  time_of_hour,    // 00:00.1, which is all that Excel keeps of nvidia-smi's times
  seconds,         // 12.5, since any start
};

// A time as the log gives it: an offset from an origin. Only the two epochs give a date.
struct Timestamp {
  enum class Origin { utc_epoch, local_epoch, midnight, full_hour, start };

  Origin origin = Origin::start;
  Duration offset{};
};

std::optional<Timestamp> parse_timestamp(std::string_view text, TimeStyle style);

// Reads the times of one column. Nearly every time is in the same minute as the one before, so the text around the
// seconds is remembered, and while it stays the same only the seconds are parsed.
class TimestampReader {
 public:
  explicit TimestampReader(TimeStyle style) : style_(style) {}

  std::optional<Timestamp> read(std::string_view text);

 private:
  void remember_minute(std::string_view text, const Timestamp& time);

  TimeStyle style_;
  Timestamp minute_;
  std::string before_seconds_;  // "2026-03-01T10:00:", or empty if no minute is remembered
  std::string after_seconds_;   // what followed the seconds, such as "Z"
};

// The style in which most of the samples can be read. Gives nothing if no style reads at least half of them.
std::optional<TimeStyle> find_time_style(std::span<const std::string_view> samples);

}  // namespace gpuvane::importers
