#pragma once

#include <cstddef>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

namespace gpuvane {

enum class Align { left, right };

// Pads printable text with spaces to `width` terminal columns.
std::string pad(std::string_view text, std::size_t width, Align align);

// Rows of printable text, laid out for a terminal, as Markdown or as HTML.
class Table {
 public:
  struct Column {
    std::string title;
    Align align = Align::left;    // in a terminal
    bool shrinks = false;         // whether its cells are cut short when the table is too wide
    bool holds_commands = false;  // they are then cut as base/command_text.h does
  };

  explicit Table(std::vector<Column> columns) : columns_(std::move(columns)) {}

  // A short row is filled with empty cells.
  void add(std::vector<std::string> row);
  void add_rows_of(const Table& other, std::string_view first_cell_prefix);
  // Cuts the commands to `width` columns now, for a layout that has no width of its own.
  void shorten_commands(std::size_t width);
  bool empty() const { return rows_.empty(); }

  // A line of titles, and then a line for each row. The lines have no line ends, and are at most `width` columns wide.
  std::vector<std::string> lines(std::size_t width = std::numeric_limits<std::size_t>::max()) const;

  // The same lines, each with its line end.
  std::string text(std::size_t width = std::numeric_limits<std::size_t>::max()) const;

  std::string markdown() const;

  // Columns of numbers are aligned to the right. Returns nothing if there are no rows.
  std::string html() const;

 private:
  std::vector<Column> columns_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace gpuvane
