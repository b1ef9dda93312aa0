#pragma once

#include <optional>
#include <string>

#include "tui/terminal/canvas.h"

namespace gpuvane::tui {

enum class Colours { none, basic, extended };

// What a terminal can show.
struct Abilities {
  Colours colours = Colours::extended;
  bool unicode = true;
};

// Judges by TERM, NO_COLOR and the locale.
Abilities abilities_from_environment();

// Gives the bytes that bring the terminal from the screen it shows to the next one. Only changed cells are sent.
class Painter {
 public:
  explicit Painter(Abilities abilities) : abilities_(abilities) {}

  // The result is empty if nothing has changed, and is valid until the next call.
  std::string_view paint(const Canvas& next);

  // Call this when the terminal no longer shows what was last sent. The next paint() then sends everything.
  void forget() { shown_.reset({}); }

 private:
  struct Position {
    int x;
    int y;
  };

  void paint_row(int y, std::span<const Cell> next, std::span<const Cell> shown);
  void move_to(Position to, std::span<const Cell> row);
  void set_style(Style style);
  void send(const Cell& cell, int columns);

  Abilities abilities_;
  Canvas shown_;
  std::string out_;
  Style style_;
  std::optional<Position> cursor_;
};

}  // namespace gpuvane::tui
