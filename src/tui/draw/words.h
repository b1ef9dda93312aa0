#pragma once

// Numbers and names, short enough for a column.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/findings/finding.h"
#include "base/command_text.h"
#include "model/frame.h"
#include "tui/terminal/canvas.h"

namespace gpuvane::tui {

struct Text {
  std::string words;
  Style style;
};

inline constexpr Style kFree{Ink::load, Face::bold};

// "H100 80GB" for "NVIDIA H100 80GB HBM3". It leaves out the brand, and then words from the end until the name fits.
std::string short_name(const Device& device, int width);

// Converts to GiB, without the unit: "59.8", "140".
std::string gib(double mib);

// "≥" for a lower bound, "~" for an estimate, and else nothing.
std::string mark_of(Status status);

// A whole number between its mark and its suffix, or "n/a".
Text reading(Value value, std::string_view suffix = "");

// "0-3,6"
std::string brief_indices(std::span<const int> indices);

// "10:03:12", or the time into the run if it has no dates, or the sample's number if it has no times.
std::string time_of(const SamplePosition& position);

Ink ink_of(Severity severity);

// Writes one piece after another along a line.
class Pen {
 public:
  explicit Pen(const Pane& line, int x = 0) : line_(line), x_(x) {}

  int x() const { return x_; }
  int room() const { return line_.width() - x_; }

  Pen& add(std::string_view words, Style style = {}) {
    x_ = line_.write(x_, 0, words, style);
    return *this;
  }
  Pen& add(const Text& text) { return add(text.words, text.style); }

  Pen& add_command(std::string_view command, Style style = {}) {
    return add(shorten_command(command, std::max(room(), 0)), style);
  }

  // Adds the words after a gap, but only if there is room for all of them.
  Pen& add_whole(std::string_view words, Style style = {}) {
    return words.empty() || width_of(words) + 2 > room() ? *this : add("  ").add(words, style);
  }

 private:
  Pane line_;
  int x_;
};

}  // namespace gpuvane::tui
