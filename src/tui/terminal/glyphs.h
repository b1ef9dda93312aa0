#pragma once

// The characters beyond ASCII that the screen is drawn with, and what stands in for each where there is only ASCII.

#include <utf8.h>

#include <array>
#include <optional>
#include <string_view>

namespace gpuvane::tui {

// These stop short of the full block, so that the sparklines of neighbouring rows do not touch.
inline constexpr auto kSparks = std::to_array<std::string_view>({"▁", "▂", "▃", "▄", "▅", "▆", "▇"});

// A braille character: two columns of four dots.
class Dots {
 public:
  static constexpr int kColumns = 2;
  static constexpr int kRows = 4;

  // Each of the 256 braille characters is this code point plus the bits of its dots.
  static constexpr char32_t kFirstCodePoint = 0x2800;

  explicit Dots(unsigned bits) : bits_(bits) {}

  // A character with so many dots in each column, from the bottom up. Counts outside 0 to 4 are clamped.
  static Dots stacks(int left, int right) {
    unsigned bits = 0;
    for (int row = 0; row < kRows; ++row) bits |= (row < left ? kBits[0][row] : 0) | (row < right ? kBits[1][row] : 0);
    return Dots(bits);
  }

  // Rows count from the bottom.
  bool has_row(int row) const { return (bits_ & (kBits[0].at(row) | kBits[1].at(row))) != 0; }

  std::array<char, 3> utf8() const {
    std::array<char, 3> bytes{};
    ::utf8::unchecked::append(static_cast<char16_t>(kFirstCodePoint + bits_),
                              bytes.begin());  // 16 bits need 3 bytes at most
    return bytes;
  }

 private:
  static constexpr std::array<std::array<unsigned, kRows>, kColumns> kBits{{{0x40, 4, 2, 1}, {0x80, 0x20, 0x10, 8}}};

  unsigned bits_;
};

// The ASCII stand-in for a character that the screen is drawn with. Gives nothing for any other valid UTF-8.
std::optional<char> ascii_for(std::string_view glyph);

}  // namespace gpuvane::tui
