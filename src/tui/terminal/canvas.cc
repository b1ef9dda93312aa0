#include "tui/terminal/canvas.h"

#include <utf8.h>

#include <algorithm>
#include <string>

#include "base/text.h"

namespace gpuvane::tui {
namespace {

bool is_plain_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
}

// A space is stored without its colour, which does not show, so that it is not sent again when only the colour changes.
Cell cell_of(std::string_view character, Style style) {
  Cell cell{{}, character.front() == ' ' && style.face != Face::inverse ? Style() : style};
  for (std::size_t i = 0; i < character.size(); ++i) cell.bytes[i] = character[i];
  return cell;
}

// Removes the first character from valid UTF-8, and gives it.
std::string_view take_character(std::string_view& text) {
  auto end = text.begin();
  utf8::unchecked::next(end);
  const std::string_view character(text.begin(), end);
  text.remove_prefix(character.size());
  return character;
}

// Only the two-byte accents are kept. Joiners and variation selectors change widths in ways that terminals disagree on.
void add_accent(Cell* cell, std::string_view mark) {
  if (cell == nullptr || cell->is_right_half() || mark.size() != 2) return;
  const std::size_t used = cell->text().size();
  if (used + mark.size() <= cell->bytes.size()) mark.copy(&cell->bytes.at(used), mark.size());
}

}  // namespace

int width_of(std::string_view text) {
  return static_cast<int>(is_plain_ascii(text) ? text.size() : display_width(text));
}

void Canvas::reset(Size size) {
  size_ = size;
  cells_.assign(static_cast<std::size_t>(size.width) * size.height, Cell());
}

Pane::Pane(Canvas& canvas)
    : canvas_(&canvas), area_{0, 0, canvas.size().width, canvas.size().height}, visible_(area_) {}

Pane Pane::within(Rect part) const {
  Pane inner = *this;
  inner.area_ = {area_.x + part.x, area_.y + part.y, std::max(part.width, 0), std::max(part.height, 0)};
  const int left = std::max(visible_.x, inner.area_.x);
  const int top = std::max(visible_.y, inner.area_.y);
  inner.visible_ = {left, top, std::min(visible_.right(), inner.area_.right()) - left,
                    std::min(visible_.bottom(), inner.area_.bottom()) - top};
  return inner;
}

int Pane::write(int x, int y, std::string_view text, Style style) const {
  const int room = std::max(width() - x, 0);
  if (std::ssize(text) <= room && is_plain_ascii(text)) {
    const CellRun run = cells_to_overwrite(x, y, static_cast<int>(text.size()));
    for (std::size_t i = 0; i < run.cells.size(); ++i) run.cells[i] = cell_of(text.substr(run.skipped + i, 1), style);
    return x + static_cast<int>(text.size());
  }
  const std::string fitted = ellipsize(printable(text), room);
  const int start = x;
  for (std::string_view rest = fitted; !rest.empty();) {
    const std::string_view character = take_character(rest);
    const int columns = width_of(character);
    if (columns == 0 && x > start) add_accent(cell(x - 1, y), character);
    if (columns == 1) put(x, y, character, style);
    if (columns == 2 && cell(x, y) != nullptr && cell(x + 1, y) != nullptr) {
      fill(x, y, 2, character, style);
      cell(x + 1, y)->bytes = {};
    }
    x += columns;
  }
  return x;
}

int Pane::write_before(int end, int y, std::string_view text, Style style) const {
  const int start = std::max(end - width_of(text), 0);
  within({0, 0, end, height()}).write(start, y, text, style);
  return start;
}

void Pane::fill(int x, int y, int count, std::string_view glyph, Style style) const {
  std::ranges::fill(cells_to_overwrite(x, y, count).cells, cell_of(glyph, style));
}

void Pane::restyle(Style style) const {
  for (int y = 0; y < height(); ++y) {
    for (int x = 0; x < width(); ++x) {
      if (Cell* const target = cell(x, y)) target->style = style;
    }
  }
}

Cell* Pane::cell(int x, int y) const {
  return visible_.contains(area_.x + x, area_.y + y) ? &canvas_->row(area_.y + y)[area_.x + x] : nullptr;
}

Pane::CellRun Pane::cells_to_overwrite(int x, int y, int count) const {
  const int first = std::max(area_.x + x, visible_.x);
  const int end = std::min(area_.x + x + count, visible_.right());
  if (first >= end || !visible_.contains(first, area_.y + y)) return {};
  const std::span<Cell> row = canvas_->row(area_.y + y);
  // If half of a wide character is overwritten, the other half is blanked.
  if (row[first].is_right_half()) row[first - 1].bytes = {' '};
  if (end < std::ssize(row) && row[end].is_right_half()) row[end].bytes = {' '};
  return {row.subspan(first, end - first), first - area_.x - x};
}

}  // namespace gpuvane::tui
