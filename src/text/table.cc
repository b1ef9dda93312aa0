#include "text/table.h"

#include <algorithm>

#include "base/command_text.h"
#include "base/text.h"
#include "base/units.h"
#include "text/escape.h"

namespace gpuvane {
namespace {

using TextRow = std::vector<std::string>;

constexpr std::string_view kGap = "  ";
constexpr std::size_t kNarrowestColumn = 6;

std::vector<TextRow> under_titles(const std::vector<Table::Column>& columns, std::vector<TextRow> rows) {
  TextRow& titles = *rows.emplace(rows.begin());
  for (const Table::Column& column : columns) titles.push_back(column.title);
  return rows;
}

std::vector<std::size_t> widths_of(const std::vector<TextRow>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const TextRow& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], display_width(row[i]));
  }
  return widths;
}

void shorten_column(std::span<TextRow> rows, std::size_t column, std::size_t width) {
  std::vector<std::string> commands;
  commands.reserve(rows.size());
  for (TextRow& row : rows) commands.push_back(std::move(row[column]));
  commands = shorten_commands(commands, width);
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i][column] = std::move(commands[i]);
}

// HTML aligns a column by what its cells hold, and not by Column::align. The tables that it shares with Markdown
// declare every column left-aligned, because people's scripts read them that way.
bool holds_numbers(const std::vector<TextRow>& rows, std::size_t column) {
  return column > 0 && std::ranges::all_of(rows, [&](const TextRow& row) {
           const std::string& cell = row[column];
           return cell.empty() || cell == kUnknown || is_digit(cell[0]) || cell[0] == '+' || cell[0] == '-';
         });
}

}  // namespace

std::string pad(std::string_view text, std::size_t width, Align align) {
  std::string padded(text);
  padded.insert(align == Align::left ? text.size() : 0, width - std::min(width, display_width(text)), ' ');
  return padded;
}

void Table::add(std::vector<std::string> row) {
  row.resize(columns_.size());
  rows_.push_back(std::move(row));
}

void Table::add_rows_of(const Table& other, std::string_view first_cell_prefix) {
  for (std::vector<std::string> row : other.rows_) {
    row.front().insert(0, first_cell_prefix);
    add(std::move(row));
  }
}

void Table::shorten_commands(std::size_t width) {
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (columns_[i].holds_commands) shorten_column(rows_, i, width);
  }
}

std::vector<std::string> Table::lines(std::size_t width) const {
  std::vector<TextRow> rows = under_titles(columns_, rows_);
  std::vector<std::size_t> widths = widths_of(rows);
  std::size_t total = 0;
  for (const std::size_t column_width : widths) total += column_width > 0 ? column_width + kGap.size() : 0;
  total -= std::min(total, kGap.size());
  for (std::size_t i = widths.size(); i-- > 0 && total > width;) {
    if (!columns_[i].shrinks || widths[i] <= kNarrowestColumn) continue;
    const std::size_t cut = std::min(total - width, widths[i] - kNarrowestColumn);
    widths[i] -= cut;
    total -= cut;
    if (columns_[i].holds_commands) shorten_column(std::span(rows).subspan(1), i, widths[i]);
  }

  std::vector<std::string> lines;
  for (const TextRow& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (widths[i] > 0) line.append(pad(ellipsize(row[i], widths[i]), widths[i], columns_[i].align)).append(kGap);
    }
    line.erase(line.find_last_not_of(' ') + 1);
    lines.push_back(ellipsize(line, width));
  }
  return lines;
}

std::string Table::text(std::size_t width) const {
  std::string joined;
  for (const std::string& line : lines(width)) joined.append(line) += '\n';
  return joined;
}

std::string Table::markdown() const {
  std::vector<TextRow> rows = under_titles(columns_, rows_);
  for (TextRow& row : rows) std::ranges::transform(row, row.begin(), escape_markdown);
  const std::vector<std::size_t> widths = widths_of(rows);

  std::string text;
  for (const TextRow& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) text += "| " + pad(row[i], widths[i], Align::left) + ' ';
    text += "|\n";
    if (&row != &rows.front()) continue;
    for (const std::size_t width : widths) text.append("|").append(width + 2, '-');
    text += "|\n";
  }
  return text;
}

std::string Table::html() const {
  if (rows_.empty()) return "";
  std::vector<std::string_view> attributes(columns_.size());
  for (std::size_t i = 0; i < columns_.size(); ++i) attributes[i] = holds_numbers(rows_, i) ? " class=\"number\"" : "";

  const std::vector<TextRow> rows = under_titles(columns_, rows_);
  std::string text = "<div class=\"table\"><table>\n<thead>";
  for (const TextRow& row : rows) {
    const bool is_titles = &row == &rows.front();
    text += "<tr>";
    for (std::size_t i = 0; i < row.size(); ++i) {
      text += fmt::format("<{0}{1}>{2}</{0}>", is_titles ? "th" : "td", attributes[i], escape_markup(row[i]));
    }
    text += is_titles ? "</tr></thead>\n<tbody>\n" : "</tr>\n";
  }
  return text + "</tbody>\n</table></div>\n";
}

}  // namespace gpuvane
