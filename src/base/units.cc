#include "base/units.h"

#include <cmath>

#include "base/text.h"

namespace gpuvane {
namespace {

// This limit ensures that adding a duration to a time cannot overflow.
constexpr Duration kLongestDuration = 100 * 365 * 24h;

}  // namespace

std::optional<Quantity> parse_quantity(std::string_view text) {
  text = trim(text);
  double number = 0;
  const char* const begin = std::to_address(text.begin());
  const auto [end, error] = std::from_chars(begin, begin + text.size(), number);
  if (error != std::errc() || !std::isfinite(number)) return std::nullopt;
  return Quantity{number, trim(text.substr(end - begin))};
}

std::optional<double> seconds_per(std::string_view unit) {
  if (unit == "ns") return 1e-9;
  if (unit == "us") return 1e-6;
  if (unit == "ms") return 1e-3;
  if (unit == "s") return 1;
  if (unit == "m" || unit == "min") return 60;
  if (unit == "h") return 3600;
  if (unit == "d") return 86'400;
  return std::nullopt;
}

std::optional<double> mib_per(std::string_view unit) {
  const std::string lowered = lower_case(unit);
  if (lowered == "b") return 1 / kBytesPerMib;
  const auto power = lowered.empty() ? std::string_view::npos : std::string_view("kmgt").find(lowered.front());
  if (power == std::string_view::npos) return std::nullopt;
  const std::string_view rest = std::string_view(lowered).substr(1);
  if (!rest.empty() && rest != "b" && rest != "ib") return std::nullopt;
  return static_cast<double>(std::uint64_t{1} << 10 * power) / 1024;
}

Result<Duration> parse_duration(std::string_view text) {
  const auto quantity = parse_quantity(text);
  const auto scale = quantity ? seconds_per(quantity->unit.empty() ? "s" : quantity->unit) : std::nullopt;
  if (!scale || quantity->number < 0) {
    return bad_input("'{}' is not a duration; write 0.5 (seconds), 500ms, 2m or 1h", printable(text));
  }
  const double seconds = quantity->number * *scale;
  if (seconds > to_seconds(kLongestDuration)) return bad_input("'{}' is over the limit of 100 years", printable(text));
  return from_seconds(seconds);
}

Result<Duration> parse_interval(std::string_view text) {
  auto interval = parse_duration(text);
  if (interval && *interval < 1ms) return bad_input("'{}' is under the limit of 1 ms", printable(text));
  return interval;
}

Result<Duration> parse_interval_ms(std::string_view text) {
  auto interval = parse_interval(std::string(text) + "ms");
  if (!interval) return bad_input("'{}' is not a number of milliseconds; write 1 or more", printable(text));
  return interval;
}

Result<double> parse_size_mib(std::string_view text) {
  const auto quantity = parse_quantity(text);
  const auto scale = quantity ? mib_per(quantity->unit.empty() ? "M" : quantity->unit) : std::nullopt;
  if (!scale || quantity->number < 0 || !std::isfinite(quantity->number * *scale)) {
    return bad_input("'{}' is not a size; write 20G, 20GiB, 500M or a number of MiB", printable(text));
  }
  return quantity->number * *scale;
}

std::string format_number(double number, int decimals) {
  if (!(std::abs(number) < 1e15)) return fmt::to_string(number);
  double scale = 1;
  for (int place = 0; place < decimals; ++place) scale *= 10;
  const double rounded = std::round(number * scale) / scale;
  // Most readings are whole numbers, and an integer is much faster to format. It also never comes out as "-0".
  const auto whole = static_cast<std::int64_t>(rounded);
  return static_cast<double>(whole) == rounded ? fmt::to_string(whole) : fmt::to_string(rounded);
}

std::string with_unit(std::optional<double> number, std::string_view unit, int decimals) {
  if (!number) return std::string(kUnknown);
  const bool joined = unit.empty() || unit.starts_with('%') || unit == "°C";
  return format_number(*number, decimals).append(joined ? "" : " ").append(unit);
}

}  // namespace gpuvane
