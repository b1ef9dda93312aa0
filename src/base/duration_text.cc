#include "base/duration_text.h"

#include <cstddef>
#include <string_view>

#include <fmt/format.h>

#include "base/text.h"
#include "base/units.h"

namespace gpuvane {
namespace {

struct TimeUnit {
  Duration size;
  std::string_view word;
  char letter;
};

constexpr TimeUnit kSecond{1s, "s", 's'};
constexpr TimeUnit kMinute{1min, "min", 'm'};
constexpr TimeUnit kHour{1h, "h", 'h'};
constexpr TimeUnit kDay{24h, "d", 'd'};

Duration rounded_to(Duration duration, TimeUnit unit) { return (duration + unit.size / 2) / unit.size * unit.size; }

std::string in_two_words(Duration duration, TimeUnit large, TimeUnit small) {
  const std::string start = fmt::format("{} {}", duration / large.size, large.word);
  const auto rest = duration % large.size / small.size;
  return rest == 0 ? start : fmt::format("{} {} {}", start, rest, small.word);
}

std::string as_prose(Duration duration) {
  if (duration < 10s) return fmt::format("{:.2g} s", to_seconds(duration));
  const Duration seconds = rounded_to(duration, kSecond);
  if (seconds < 2min) return fmt::format("{} s", seconds / 1s);
  if (seconds < 1h) return in_two_words(seconds, kMinute, kSecond);
  const Duration minutes = rounded_to(seconds, kMinute);
  if (minutes < 48h) return in_two_words(minutes, kHour, kMinute);
  return in_two_words(rounded_to(minutes, kHour), kDay, kHour);
}

std::string in_one_unit(Duration duration) {
  const TimeUnit unit = duration < 100s ? kSecond : duration < 100min ? kMinute : duration < 48h ? kHour : kDay;
  return with_unit(to_seconds(duration) / to_seconds(unit.size), unit.word);
}

// Leaves out the small unit once the duration reaches ten of the large unit: "9m59s", but "10m".
std::string in_two_letters(Duration duration, TimeUnit large, TimeUnit small) {
  const std::string start = fmt::format("{}{}", duration / large.size, large.letter);
  const auto rest = duration % large.size / small.size;
  return rest == 0 || duration >= 10 * large.size ? start : fmt::format("{}{}{}", start, rest, small.letter);
}

std::string as_narrow(Duration duration) {
  if (duration < 1s) return duration < 1ms ? "0s" : fmt::format("{}ms", duration / 1ms);
  if (duration < 1min) return fmt::format("{}s", duration / 1s);
  if (duration < 1h) return in_two_letters(duration, kMinute, kSecond);
  return duration < 24h ? in_two_letters(duration, kHour, kMinute) : in_two_letters(duration, kDay, kHour);
}

std::string as_axis_label(Duration duration) {
  std::string label;
  for (const TimeUnit unit : {kDay, kHour, kMinute}) {
    if (duration >= unit.size) label += fmt::format("{}{} ", duration / unit.size, unit.letter);
    duration %= unit.size;
  }
  if (duration > 0s) label += format_number(to_seconds(duration)) + kSecond.letter;
  return label.empty() ? "0" : std::string(trim(label));
}

std::string as_stopwatch(Duration duration) {
  const auto seconds = duration / 1s;
  if (duration < 1h) return fmt::format("{}:{:02}", seconds / 60, seconds % 60);
  return fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

std::string in_minutes_and_seconds(Duration duration) {
  const auto seconds = static_cast<std::size_t>(rounded_to(duration, kSecond) / 1s);
  const std::string text = count_of(seconds / 60, "minute") + ' ' + count_of(seconds % 60, "second");
  return rounded_to(duration, kSecond) > 2h ? fmt::format("{} ({})", text, as_prose(duration)) : text;
}

}  // namespace

std::string format_duration(Duration duration, DurationStyle style) {
  switch (style) {
    case DurationStyle::one_unit:
      return in_one_unit(duration);
    case DurationStyle::narrow:
      return as_narrow(duration);
    case DurationStyle::axis:
      return as_axis_label(duration);
    case DurationStyle::stopwatch:
      return as_stopwatch(duration);
    case DurationStyle::minutes_and_seconds:
      return in_minutes_and_seconds(duration);
    case DurationStyle::prose:
      break;
  }
  return as_prose(duration);
}

}  // namespace gpuvane
