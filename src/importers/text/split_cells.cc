#include "importers/text/split_cells.h"

#include <algorithm>

#include "base/text.h"
#include "importers/text/scanner.h"

namespace gpuvane::importers {
namespace {

constexpr auto kNowhere = std::string_view::npos;

// The position of the quote that closes a quoted cell. Two quotes in a row stand for one, and do not close it.
std::size_t closing_quote(std::string_view cell) {
  std::size_t quote = cell.find('"', 1);
  while (quote != kNowhere && cell.substr(quote + 1).starts_with('"')) quote = cell.find('"', quote + 2);
  return quote;
}

void split_at(char separator, std::string_view line, Cells& cells) {
  for (;;) {
    while (line.starts_with(' ')) line.remove_prefix(1);
    const std::size_t quote = line.starts_with('"') ? closing_quote(line) : kNowhere;
    const std::size_t end = line.find(separator, quote == kNowhere ? 0 : quote);
    const std::string_view cell = trim(line.substr(0, end));
    const bool quoted = quote != kNowhere && quote + 1 == cell.size();
    cells.push_back(quoted ? trim(cell.substr(1, quote - 1)) : cell);
    if (end == kNowhere) return;
    line.remove_prefix(end + 1);
  }
}

void split_at_gaps(std::string_view gap, std::string_view line, Cells& cells) {
  for (line = trim(line); !line.empty(); line = trim(line.substr(cells.back().size()))) {
    cells.push_back(line.substr(0, line.find(gap)));
  }
}

}  // namespace

void split_cells(std::string_view line, Separator separator, Cells& cells) {
  cells.clear();
  if (separator == Separator::spaces) {
    split_at_gaps(" ", line, cells);
  } else if (separator == Separator::two_spaces) {
    split_at_gaps("  ", line, cells);
  } else {
    split_at(static_cast<char>(separator), line, cells);
  }
}

Cells split_cells(std::string_view line, Separator separator) {
  Cells cells;
  split_cells(line, separator, cells);
  return cells;
}

Cells split_words(std::string_view text) {
  Cells words;
  for (Scanner rest(trim(text)); !rest.done(); rest.take_while(is_space))
    words.push_back(rest.take_while([](char c) { return !is_space(c); }));
  return words;
}

std::string join_words(std::span<const std::string_view> words) {
  std::string text;
  for (const std::string_view word : words) text.append(text.empty() ? "" : " ").append(word);
  return text;
}

Separator guess_separator(std::string_view row) {
  // Commas are tried last, because in a row with tabs or semicolons they are decimal commas.
  for (const Separator separator : {Separator::tab, Separator::semicolon, Separator::comma}) {
    if (row.find(static_cast<char>(separator)) != kNowhere) return separator;
  }
  // A cell with a unit, such as "87 %", holds a space itself, so only a wider gap can separate such cells.
  const bool has_units = contains(row, "%") || std::ranges::any_of(row, is_letter);
  return has_units ? Separator::two_spaces : Separator::spaces;
}

}  // namespace gpuvane::importers
