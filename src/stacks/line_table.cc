#include "stacks/line_table.h"

#include <algorithm>
#include <limits>

namespace gpuvane {
namespace {

// Each of these returns the distance from the first line.

// Pairs of bytes: how far the next line's code starts from this one's, and the step to that line.
std::int64_t lines_down_in_3_9(std::string_view table, std::int64_t offset) {
  std::int64_t lines = 0;
  for (; table.size() >= 2; table.remove_prefix(2)) {
    offset -= static_cast<std::uint8_t>(table[0]);
    if (offset < 0) break;
    lines += static_cast<std::int8_t>(table[1]);
  }
  return lines;
}

// Pairs of bytes: the length of a stretch of code, and the step to its line.
std::optional<std::int64_t> lines_down_in_3_10(std::string_view table, std::int64_t offset) {
  constexpr std::int8_t kNoLine = -128;
  std::int64_t lines = 0;
  for (; table.size() >= 2; table.remove_prefix(2)) {
    if (const auto step = static_cast<std::int8_t>(table[1]); step != kNoLine) lines += step;
    offset -= static_cast<std::uint8_t>(table[0]);
    if (offset < 0) return lines;
  }
  return std::nullopt;
}

// Six bits a byte, lowest first, with the next bit set on all bytes but the last. The number's lowest bit is its sign.
std::int64_t signed_varint(std::string_view bytes) {
  std::int64_t value = 0;
  for (std::size_t at = 0; at < std::min<std::size_t>(bytes.size(), 6); ++at) {
    value |= std::int64_t{bytes[at] & 0x3f} << (6 * at);
    if ((bytes[at] & 0x40) == 0) break;
  }
  return (value & 1) != 0 ? -(value >> 1) : value >> 1;
}

// Only the first byte of an entry has the top bit set. It has the entry's form, and how many two-byte units it covers.
std::optional<std::int64_t> lines_down_from_3_11(std::string_view table, std::int64_t offset) {
  std::int64_t lines = 0;
  for (std::size_t at = 0; at < table.size(); ++at) {
    const auto first = static_cast<std::uint8_t>(table[at]);
    if ((first & 0x80) == 0) continue;
    const int form = (first >> 3) & 0xf;
    if (form == 11 || form == 12) lines += form - 10;
    if (form == 13 || form == 14) lines += signed_varint(table.substr(at + 1));
    offset -= 2 * ((first & 7) + 1);
    if (offset < 0) return lines;
  }
  return std::nullopt;
}

}  // namespace

std::optional<int> find_line(int minor_version, std::string_view table, int first_line, std::int64_t offset) {
  // A frame that has not started is one unit before its code, and some tools make code without a table.
  if (offset < -2) return std::nullopt;
  std::optional<std::int64_t> lines = 0;
  if (offset >= 0 && !table.empty()) {
    lines = minor_version == 9    ? lines_down_in_3_9(table, offset)
            : minor_version == 10 ? lines_down_in_3_10(table, offset)
                                  : lines_down_from_3_11(table, offset);
  }
  if (!lines) return std::nullopt;
  const std::int64_t line = first_line + *lines;
  if (line < 0 || line > std::numeric_limits<int>::max()) return std::nullopt;
  return static_cast<int>(line);
}

}  // namespace gpuvane
