#include "tui/draw/grid.h"

#include <algorithm>
#include <numeric>

#include "base/command_text.h"

namespace gpuvane::tui {
namespace {

constexpr int kLeastLastWidth = 12;
constexpr int kAmpleLastWidth = 48;

// The widths of all but the last column. The width is 0 for a column that is left out for lack of room.
std::vector<int> column_widths(std::span<const GridColumn> columns, std::span<const GridRow> rows, int room) {
  std::vector<int> widths;
  for (const GridColumn& column : columns.first(columns.size() - 1)) {
    int width = column.least;
    for (const GridRow& row : rows) width = std::max(width, width_of(row[widths.size()].words));
    widths.push_back(std::max(std::min(width, column.most), width_of(column.title)));
  }
  const auto add_with_gap = [](int sum, int width) { return width > 0 ? sum + width + 1 : sum; };
  while (std::accumulate(widths.begin(), widths.end(), kLeastLastWidth, add_with_gap) > room) {
    const auto rank = [&](const int& width) { return width > 0 ? columns[&width - widths.data()].spare_rank : 0; };
    const auto spare = std::ranges::max_element(widths, {}, rank);
    if (rank(*spare) == 0) break;
    *spare = 0;
  }
  return widths;
}

std::vector<std::string> shortened_cells(std::span<const GridRow> rows, std::size_t column, int width) {
  std::vector<std::string> commands;
  commands.reserve(rows.size());
  for (const GridRow& row : rows) commands.push_back(row[column].words);
  return shorten_commands(commands, std::max(width, 0));
}

}  // namespace

int draw_grid(const Pane& pane, std::span<const GridColumn> columns, std::span<const GridRow> rows) {
  std::vector<int> widths = column_widths(columns, rows, pane.width());
  const auto height = static_cast<int>(rows.size() + 1);
  const int needed = std::accumulate(widths.begin(), widths.end(), 2 * static_cast<int>(widths.size()));
  const int gap = needed + kAmpleLastWidth <= pane.width() ? 2 : 1;
  widths.push_back(pane.width());

  int x = 0;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (widths[i] == 0) continue;
    const GridColumn& column = columns[i];
    const Pane cells = pane.within({x, 0, std::min(widths[i], pane.width() - x), height});
    const auto write = [&](int y, std::string_view words, Style style) {
      if (column.align == Align::left) return cells.write(0, y, words, style);
      cells.write_before(cells.width(), y, words, style);
      return cells.width();
    };
    const int title_end = write(0, column.title, kHeading);
    pane.write(x + title_end, 0, column.arrow, kBold);
    const auto commands = shortened_cells(rows.first(column.holds_commands ? rows.size() : 0), i, cells.width());
    for (std::size_t y = 0; y < rows.size(); ++y)
      write(static_cast<int>(y + 1), column.holds_commands ? commands[y] : rows[y][i].words, rows[y][i].style);
    x += widths[i] + gap;
  }
  return height;
}

}  // namespace gpuvane::tui
