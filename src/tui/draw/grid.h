#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "text/table.h"
#include "tui/draw/words.h"

namespace gpuvane::tui {

struct GridColumn {
  std::string_view title;
  Align align = Align::left;
  int least = 0;                // the least width, so that columns do not move as values change
  int most = 1000;              // longer cells are cut
  int spare_rank = 0;           // in a narrow pane the highest rank is left out first, and 0 never is
  std::string_view arrow;       // follows the title if the rows are sorted by this column
  bool holds_commands = false;  // they are cut as base/command_text.h does
};

using GridRow = std::vector<Text>;

// Draws the titles and under them the rows. The last column takes the room that is left. Gives the height.
int draw_grid(const Pane& pane, std::span<const GridColumn> columns, std::span<const GridRow> rows);

}  // namespace gpuvane::tui
