#pragma once

// A grid of cells to draw on. Nothing here knows of terminals.

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace gpuvane::tui {

struct Size {
  int width = 0;
  int height = 0;

  friend bool operator==(const Size&, const Size&) = default;
};

struct Rect {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;

  int right() const { return x + width; }
  int bottom() const { return y + height; }
  bool contains(int column, int row) const { return column >= x && column < right() && row >= y && row < bottom(); }
};

// Colours are named by what they stand for. Only `trouble` is red.
enum class Ink : std::uint8_t { plain, faint, accent, load, memory, power, heat, reserved, caution, trouble };

enum class Face : std::uint8_t { normal, bold, inverse };

struct Style {
  Ink ink = Ink::plain;
  Face face = Face::normal;

  friend bool operator==(const Style&, const Style&) = default;
};

inline constexpr Style kFaint{Ink::faint};
inline constexpr Style kBold{Ink::plain, Face::bold};
inline constexpr Style kHeading{Ink::accent, Face::bold};
inline constexpr Style kChosen{Ink::plain, Face::inverse};

struct Cell {
  // One character in UTF-8 and perhaps an accent, padded with zeros. Empty in the right half of a wide character.
  std::array<char, 6> bytes{' '};
  Style style;

  bool is_right_half() const { return bytes[0] == 0; }
  std::string_view text() const {
    const std::string_view padded(bytes.data(), bytes.size());
    return padded.substr(0, padded.find('\0'));
  }

  friend bool operator==(const Cell&, const Cell&) = default;
};

class Canvas {
 public:
  // Blanks every cell.
  void reset(Size size);

  Size size() const { return size_; }
  std::span<Cell> row(int y) { return std::span(cells_).subspan(y * size_.width, size_.width); }
  std::span<const Cell> row(int y) const { return std::span(cells_).subspan(y * size_.width, size_.width); }

 private:
  Size size_;
  std::vector<Cell> cells_;
};

// A part of a canvas, with coordinates of its own. Whatever falls outside it is left undrawn.
class Pane {
 public:
  explicit Pane(Canvas& canvas);

  int width() const { return area_.width; }
  int height() const { return area_.height; }

  // `part` may reach beyond this pane, which is how a page scrolls.
  Pane within(Rect part) const;
  Pane line(int y) const { return within({0, y, width(), 1}); }

  // Takes any bytes: what is not printable is replaced, and what does not fit ends in "…". Gives the column after it.
  int write(int x, int y, std::string_view text, Style style = {}) const;

  // Ends just before column `end`. Gives the column at which it starts.
  int write_before(int end, int y, std::string_view text, Style style = {}) const;

  // `glyph` must be a single trusted character that is one column wide.
  void fill(int x, int y, int count, std::string_view glyph, Style style = {}) const;
  void put(int x, int y, std::string_view glyph, Style style = {}) const { fill(x, y, 1, glyph, style); }

  void restyle(Style style) const;

 private:
  // Gives null for a cell that is not visible.
  Cell* cell(int x, int y) const;

  // The visible part of `count` cells that are about to be overwritten.
  struct CellRun {
    std::span<Cell> cells;
    int skipped = 0;  // how many cells to the left of these are not visible
  };
  CellRun cells_to_overwrite(int x, int y, int count) const;

  Canvas* canvas_;
  Rect area_;  // these two are in the canvas's coordinates
  Rect visible_;
};

// The columns that write() takes for printable text.
int width_of(std::string_view text);

}  // namespace gpuvane::tui
