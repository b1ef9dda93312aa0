#include "importers/text/timestamp.h"

#include <algorithm>
#include <array>
#include <string>

#include "base/text.h"
#include "base/units.h"
#include "importers/text/scanner.h"

namespace gpuvane::importers {
namespace {

using Origin = Timestamp::Origin;

constexpr std::int64_t kEarliestEpochSeconds = 900'000'000;  // 1998
constexpr std::int64_t kLatestEpochSeconds = 7'000'000'000;  // 2191

std::optional<Duration> midnight_of(std::optional<int> year, std::optional<int> month, std::optional<int> day) {
  if (!year || !month || !day || *year < 1970 || *year > 2191) return std::nullopt;
  const auto date = std::chrono::year(*year) / *month / *day;
  if (!date.ok()) return std::nullopt;
  return std::chrono::sys_days(date).time_since_epoch();
}

Duration take_fraction(Scanner& text) {
  constexpr std::array<Duration, 6> kDigitValues{100ms, 10ms, 1ms, 100us, 10us, 1us};
  if (!text.take('.', ',')) return {};
  const std::string_view digits = text.take_while([](char c) { return is_digit(c); });
  Duration fraction{};
  for (std::size_t i = 0; i < std::min(digits.size(), kDigitValues.size()); ++i)
    fraction += (digits[i] - '0') * kDigitValues[i];
  return fraction;
}

std::optional<Duration> take_seconds(Scanner& text) {
  const auto whole = text.take_digits(2, 2);
  if (!whole || *whole > 60) return std::nullopt;
  return *whole * 1s + take_fraction(text);
}

// Accepts 10:00:00.123, 10-00-00, 100000 and 9:30 PM.
std::optional<Duration> take_time_of_day(Scanner& text) {
  auto hour = text.take_digits(1, 2);
  text.take(':', '-', '.');
  const auto minute = text.take_digits(2, 2);
  const bool has_seconds = text.take(':', '-', '.') || is_digit(text.peek());
  const auto seconds = has_seconds ? take_seconds(text) : Duration();
  if (!hour || !minute || !seconds || *hour > 23 || *minute > 59) return std::nullopt;

  Scanner suffix = text;
  suffix.take(' ');
  const bool afternoon = suffix.take('P', 'p');
  if ((afternoon || suffix.take('A', 'a')) && suffix.take('M', 'm')) {
    hour = *hour % 12 + (afternoon ? 12 : 0);
    text = suffix;
  }
  return *hour * 1h + *minute * 1min + *seconds;
}

// Applies the zone that follows a time: an offset, a name, or nothing. A name such as CST means different zones in
// different countries, so any name but UTC's is taken to be this machine's zone.
std::optional<Timestamp> in_zone(Duration civil, std::string_view zone) {
  if (zone.empty()) return Timestamp{Origin::local_epoch, civil};
  Scanner text(trim(zone));
  const std::string_view name = text.take_while([](char c) { return c >= 'A' && c <= 'Z'; });
  const bool utc = name == "Z" || name == "UTC" || name == "GMT";
  if (text.done() && name.size() <= 5) return Timestamp{utc ? Origin::utc_epoch : Origin::local_epoch, civil};

  const int sign = text.peek() == '-' ? -1 : 1;
  if (!text.take('+', '-')) return std::nullopt;
  const auto hours = text.take_digits(2, 2);
  text.take(':');
  const int minutes = text.take_digits(2, 2).value_or(0);
  if (!hours || *hours > 14 || !text.done()) return std::nullopt;
  return Timestamp{Origin::utc_epoch, civil - sign * (*hours * 1h + minutes * 1min)};
}

std::optional<Timestamp> finish_date(std::optional<Duration> midnight, Scanner& text) {
  if (!midnight) return std::nullopt;
  text.take_while([](char c) { return c == ' ' || c == 'T' || c == '_' || c == '-' || c == ',' || c == ':'; });
  const auto time = take_time_of_day(text);
  return time ? in_zone(*midnight + *time, text.rest()) : std::nullopt;
}

std::optional<Timestamp> parse_year_first(Scanner text) {
  const auto year = text.take_digits(4, 4);
  text.take('/', '-', '.');
  const auto month = text.take_digits(1, 2);
  text.take('/', '-', '.');
  return finish_date(midnight_of(year, month, text.take_digits(1, 2)), text);
}

std::optional<Timestamp> parse_year_last(Scanner text, TimeStyle order) {
  const auto first = text.take_digits(1, 2);
  // Nobody who writes dates with dots puts the month first.
  if (!text.take('/', '-') && (order == TimeStyle::month_first || !text.take('.'))) return std::nullopt;
  const auto second = text.take_digits(1, 2);
  if (!text.take('/', '-', '.')) return std::nullopt;
  auto year = text.take_digits(2, 4);
  if (year && *year < 100) *year += 2000;
  const bool day_first = order == TimeStyle::day_first;
  return finish_date(midnight_of(year, day_first ? second : first, day_first ? first : second), text);
}

std::optional<int> find_month(std::string_view word) {
  constexpr std::array<std::string_view, 12> kMonths{"jan", "feb", "mar", "apr", "may", "jun",
                                                     "jul", "aug", "sep", "oct", "nov", "dec"};
  const auto month = std::ranges::find(kMonths, lower_case(word.substr(0, 3)));
  return month == kMonths.end() ? std::nullopt : std::optional(static_cast<int>(month - kMonths.begin()) + 1);
}

// `date` orders its words by locale: "Sun Mar  1 10:00:00 UTC 2026", "Sun 01 Mar 2026 10:00:00 AM CET".
std::optional<Timestamp> parse_named_month(Scanner text) {
  constexpr int kMostParts = 6;
  std::optional<int> year;
  std::optional<int> month;
  std::optional<int> day;
  std::optional<Duration> time;
  std::string_view zone;
  for (int part = 0; part < kMostParts && !text.done(); ++part) {
    if (text.rest().substr(0, 3).find(':') != std::string_view::npos) {
      time = take_time_of_day(text);
      text.take(' ');
      if (!is_digit(text.peek())) zone = text.take_while([](char c) { return c != ' '; });
    } else if (const auto number = text.take_digits(1, 4)) {
      if (time && *number < 100) return std::nullopt;
      (*number > 31 || day ? year : day) = number;
    } else if (const auto named = find_month(text.take_while(is_letter))) {
      month = named;
    }
    text.take_while([](char c) { return c == ' ' || c == ',' || c == '-' || c == '/' || c == '.'; });
  }
  if (year && *year < 100) *year += 2000;
  const auto midnight = midnight_of(year, month, day);
  return midnight && time && text.done() ? in_zone(*midnight + *time, zone) : std::nullopt;
}

// Parses a count of seconds, milliseconds, microseconds or nanoseconds since 1970. Only one of these units gives a
// plausible year, which is how the unit is found.
std::optional<Timestamp> parse_epoch(Scanner text) {
  const auto whole = parse_integer<std::int64_t>(text.take_while(is_digit));
  const Duration fraction = take_fraction(text);
  if (!whole || !text.done()) return std::nullopt;
  for (const std::int64_t per_second : {1, 1'000, 1'000'000, 1'000'000'000}) {
    const std::int64_t seconds = *whole / per_second;
    if (seconds >= kEarliestEpochSeconds && seconds <= kLatestEpochSeconds) {
      return Timestamp{Origin::utc_epoch, seconds * 1s + (*whole % per_second * Duration(1s) + fraction) / per_second};
    }
  }
  return std::nullopt;
}

std::optional<Timestamp> parse_instant(Scanner text) {
  constexpr std::size_t kCompactDigits = std::string_view("20260301100000").size();
  const std::size_t digits = Scanner(text).take_while(is_digit).size();
  if (digits > 8 && digits != kCompactDigits) return parse_epoch(text);
  return digits >= 4 ? parse_year_first(text) : parse_named_month(text);
}

std::optional<Timestamp> parse_time_of_day(Scanner text) {
  if (!contains(text.rest(), ":")) return std::nullopt;
  const auto time = take_time_of_day(text);
  return time && text.done() ? std::optional(Timestamp{Origin::midnight, *time}) : std::nullopt;
}

std::optional<Timestamp> parse_time_of_hour(Scanner text) {
  const auto minute = text.take_digits(2, 2);
  const auto second = text.take(':') ? text.take_digits(2, 2) : std::nullopt;
  if (!minute || !second || text.done()) return std::nullopt;
  const Duration time = *minute * 1min + *second * 1s + take_fraction(text);
  return text.done() ? std::optional(Timestamp{Origin::full_hour, time}) : std::nullopt;
}

std::optional<Timestamp> parse_seconds(Scanner text) {
  const auto whole = text.take_digits(1, 9);
  const Duration fraction = take_fraction(text);
  text.take(' ');
  text.take('s');
  return whole && text.done() ? std::optional(Timestamp{Origin::start, *whole * 1s + fraction}) : std::nullopt;
}

std::optional<Timestamp> parse_serial_days(std::string_view text) {
  constexpr double kDaysTo1970 = 25'569;
  constexpr double kDaysTo2100 = 73'051;
  std::string plain(text);
  std::ranges::replace(plain, ',', '.');
  const auto days = parse_quantity(plain);
  if (!days || !days->unit.empty() || days->number < kDaysTo1970 || days->number > kDaysTo2100) return std::nullopt;
  return Timestamp{Origin::local_epoch,
                   round<std::chrono::milliseconds>(from_seconds((days->number - kDaysTo1970) * 86'400))};
}

// Tells a spreadsheet's serial days from seconds since boot, which look the same. Read as days, the samples must be
// less than two minutes apart. As seconds they would then be about a millisecond apart, and nobody logs that fast.
bool are_serial_days(std::span<const std::string_view> samples) {
  const auto first = parse_serial_days(samples.front());
  const auto last = parse_serial_days(samples.back());
  return first && last && last->offset > first->offset && (last->offset - first->offset) / std::ssize(samples) < 2min;
}

// Chooses between day/month and month/day when both can read every sample. When the date changes, the wrong order turns
// a step of one day into a step of a month, so the order with the smaller step wins.
TimeStyle settle_date_order(std::span<const std::string_view> samples) {
  std::optional<std::pair<Duration, Duration>> first;
  for (const std::string_view sample : samples) {
    const auto by_day = parse_timestamp(sample, TimeStyle::day_first);
    const auto by_month = parse_timestamp(sample, TimeStyle::month_first);
    if (!by_day || !by_month) continue;
    if (!first) first = {by_day->offset, by_month->offset};
    const Duration day_span = abs(by_day->offset - first->first);
    const Duration month_span = abs(by_month->offset - first->second);
    if (day_span != month_span) return day_span < month_span ? TimeStyle::day_first : TimeStyle::month_first;
  }
  return TimeStyle::ambiguous_date;
}

}  // namespace

std::optional<Timestamp> parse_timestamp(std::string_view text, TimeStyle style) {
  const Scanner scanner(text);
  switch (style) {
    case TimeStyle::instant:
      return parse_instant(scanner);
    case TimeStyle::day_first:
    case TimeStyle::month_first:
      return parse_year_last(scanner, style);
    case TimeStyle::ambiguous_date: {
      auto time = parse_year_last(scanner, TimeStyle::day_first);
      if (!time) time = parse_year_last(scanner, TimeStyle::month_first);
      return time ? std::optional(Timestamp{Origin::midnight, time->offset % 24h}) : std::nullopt;
    }
    case TimeStyle::serial_days:
      return parse_serial_days(text);
    case TimeStyle::time_of_day:
      return parse_time_of_day(scanner);
    case TimeStyle::time_of_hour:
      return parse_time_of_hour(scanner);
    case TimeStyle::seconds:
      return parse_seconds(scanner);
  }
  return std::nullopt;
}

std::optional<Timestamp> TimestampReader::read(std::string_view text) {
  if (!before_seconds_.empty() && text.starts_with(before_seconds_)) {
    Scanner rest(text.substr(before_seconds_.size()));
    const auto seconds = take_seconds(rest);
    if (seconds && equal_short(rest.rest(), after_seconds_))
      return Timestamp{minute_.origin, minute_.offset + *seconds};
  }
  const auto time = parse_timestamp(text, style_);
  if (time) remember_minute(text, *time);
  return time;
}

void TimestampReader::remember_minute(std::string_view text, const Timestamp& time) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos || colon + 3 >= text.size() || text[colon + 3] != ':') return;
  Scanner rest(text.substr(colon + 4));
  const auto seconds = take_seconds(rest);
  if (!seconds || rest.peek() == ':') return;
  minute_ = {time.origin, time.offset - *seconds};
  before_seconds_ = text.substr(0, colon + 4);
  after_seconds_ = rest.rest();
}

std::optional<TimeStyle> find_time_style(std::span<const std::string_view> samples) {
  const auto readable = [&](TimeStyle style) -> std::size_t {
    return std::ranges::count_if(samples,
                                 [&](std::string_view text) { return parse_timestamp(text, style).has_value(); });
  };
  const TimeStyle best = std::ranges::max({TimeStyle::instant, TimeStyle::day_first, TimeStyle::month_first,
                                           TimeStyle::time_of_hour, TimeStyle::time_of_day, TimeStyle::seconds},
                                          {}, readable);
  const std::size_t count = readable(best);
  if (count == 0 || 2 * count < samples.size()) return std::nullopt;
  if (best == TimeStyle::seconds && are_serial_days(samples)) return TimeStyle::serial_days;
  const bool either_order = best == TimeStyle::day_first && readable(TimeStyle::month_first) == count;
  return either_order ? settle_date_order(samples) : best;
}

}  // namespace gpuvane::importers
