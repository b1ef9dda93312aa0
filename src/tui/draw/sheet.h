#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tui/draw/grid.h"
#include "tui/draw/plots.h"
#include "tui/draw/words.h"

namespace gpuvane::tui {

// Names and their values, under a title.
struct Section {
  std::string_view title;
  std::vector<std::pair<Text, Text>> entries;
};

// A page that is written from top to bottom, and may be longer than the window through which it is seen.
class Sheet {
 public:
  Sheet(const Pane& window, int scroll) : window_(window), scroll_(scroll) {}

  int width() const { return window_.width(); }
  int height() const { return height_; }

  // Adds lines at the end of the page, and gives a pane to draw on them.
  Pane take(int lines = 1);

  // Adds an empty line, unless the page is still empty.
  void skip() { height_ += height_ > 0 ? 1 : 0; }

  void heading(std::string_view title);
  void paragraph(std::string_view text, Style style = {}, int indent = 0);
  void grid(std::span<const GridColumn> columns, std::span<const GridRow> rows);

  // Sets the sections in as many columns as fit. Those without entries are left out.
  void sections(std::span<const Section> all, int least_width, Align values);

  // The charts fill the rest of the window. If that is too little room, they make the page longer.
  void plots(std::span<const Subject> subjects, const Model& model, int zoom);

 private:
  Pane window_;
  int scroll_;
  int height_ = 0;
};

}  // namespace gpuvane::tui
