#pragma once

#include <algorithm>
#include <charconv>
#include <concepts>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/text.h"
#include "base/time.h"

namespace gpuvane {

inline constexpr double kBytesPerMib = 1024.0 * 1024.0;

// Returns nothing unless the whole of `text` is an integer that fits the type.
template <std::integral Integer>
std::optional<Integer> parse_integer(std::string_view text, int base = 10) {
  Integer value{};
  const char* const begin = std::to_address(text.begin());
  const auto [end, error] = std::from_chars(begin, begin + text.size(), value, base);
  return error == std::errc() && end == begin + text.size() ? std::optional(value) : std::nullopt;
}

// A finite number and whatever follows it, trimmed: "40210 MiB", "87%", "0.5".
struct Quantity {
  double number;
  std::string_view unit;
};

std::optional<Quantity> parse_quantity(std::string_view text);

// Removes a number such as "40210" or "642.5" from the front of `text` and returns it, or returns NaN if there is none.
// It accepts no sign, no exponent and at most 15 characters. In return it is several times as fast as parse_quantity(),
// which matters for the cells of a long log.
constexpr double take_plain_number(std::string_view& text) {
  // A double holds 15 digits and their power of ten exactly, so that one division rounds correctly.
  constexpr std::size_t kLongestExact = 15;
  const std::size_t limit = std::min(text.size(), kLongestExact);
  std::int64_t digits = 0;
  std::int64_t divisor = 1;
  std::size_t size = 0;
  for (; size < limit && is_digit(text[size]); ++size) digits = digits * 10 + (text[size] - '0');
  if (size == 0) return std::numeric_limits<double>::quiet_NaN();
  if (size < limit && text[size] == '.') {
    for (++size; size < limit && is_digit(text[size]); ++size, divisor *= 10) digits = digits * 10 + (text[size] - '0');
  }
  text.remove_prefix(size);
  return divisor == 1 ? static_cast<double>(digits) : static_cast<double>(digits) / static_cast<double>(divisor);
}

// These return the size of one `unit` in seconds (ns, us, ms, s, m, min, h, d) or in MiB (B, K, KB, KiB … T, all of
// which are powers of 1024). They return nothing for any other unit.
std::optional<double> seconds_per(std::string_view unit);
std::optional<double> mib_per(std::string_view unit);

// Parses "0.5" (seconds), "500ms", "2m" or "1h".
Result<Duration> parse_duration(std::string_view text);

// Parses a duration that must be at least 1 ms.
Result<Duration> parse_interval(std::string_view text);

// The same for a bare number of milliseconds, as other programs' options take it.
Result<Duration> parse_interval_ms(std::string_view text);

// Parses "20G", "20GiB", "500M", or a bare number of MiB.
Result<double> parse_size_mib(std::string_view text);

// Rounds halves away from zero, and leaves out trailing zeros: "642.5", "700".
std::string format_number(double number, int decimals = 3);

inline constexpr std::string_view kUnknown = "n/a";

// "87%", "66°C", "40210 MiB", or "n/a".
std::string with_unit(std::optional<double> number, std::string_view unit, int decimals = 0);

}  // namespace gpuvane
