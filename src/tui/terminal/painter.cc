#include "tui/terminal/painter.h"

#include <algorithm>
#include <cstring>
#include <iterator>

#include <fmt/format.h>

#include "base/file.h"
#include "base/text.h"
#include "tui/terminal/glyphs.h"

namespace gpuvane::tui {
namespace {

// These are in the order of Ink. The background is never set, and the extended colours are mid-tones that can be read
// on both white and black, so there is no need to ask the terminal for its background.
constexpr auto kExtendedInks =
    std::to_array<std::string_view>({"", ";38;5;244", ";38;5;32", ";38;5;36", ";38;5;98", ";38;5;68", ";38;5;137",
                                     ";38;5;32", ";38;5;172", ";38;5;196"});
constexpr auto kBasicInks =
    std::to_array<std::string_view>({"", ";2", ";36", ";32", ";35", ";36", ";36", ";36", ";33", ";31"});
constexpr auto kFaces = std::to_array<std::string_view>({"", ";1", ";7"});

// Sending this many unchanged letters again costs no more than stepping over them.
constexpr int kCheapGap = 4;

bool locale_allows_unicode() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    if (const auto locale = environment(name)) return lower_case(*locale).find("utf") != std::string::npos;
  }
  return true;  // most containers set no locale, but their terminals know UTF-8
}

}  // namespace

Abilities abilities_from_environment() {
  const std::string term = environment("TERM").value_or("");
  const bool is_old = term == "linux" || term == "ansi" || term.starts_with("vt");
  return {.colours = environment("NO_COLOR") ? Colours::none
                     : is_old                ? Colours::basic
                                             : Colours::extended,
          .unicode = !is_old && locale_allows_unicode()};
}

std::string_view Painter::paint(const Canvas& next) {
  out_.clear();
  if (shown_.size() != next.size()) {
    shown_.reset(next.size());
    out_ = "\x1b[m\x1b[2J";
    style_ = {};
    cursor_.reset();
  }
  for (int y = 0; y < next.size().height; ++y) {
    const auto row = next.row(y);
    if (row.empty() || std::memcmp(row.data(), shown_.row(y).data(), row.size_bytes()) == 0) continue;
    paint_row(y, row, shown_.row(y));
    std::ranges::copy(row, shown_.row(y).begin());
  }
  return out_;
}

void Painter::paint_row(int y, std::span<const Cell> next, std::span<const Cell> shown) {
  const auto width = static_cast<int>(next.size());
  int blank_from = width;
  while (blank_from > 0 && next[blank_from - 1] == Cell()) --blank_from;

  for (int x = 0; x < width; ++x) {
    if (next[x] == shown[x] || next[x].is_right_half()) continue;
    move_to({x, y}, next);
    set_style(next[x].style);
    if (x >= blank_from) {
      out_ += "\x1b[K";
      return;
    }
    send(next[x], x + 1 < width && next[x + 1].is_right_half() ? 2 : 1);
  }
}

void Painter::move_to(Position to, std::span<const Cell> row) {
  if (!cursor_ || cursor_->y != to.y || cursor_->x > to.x) {
    fmt::format_to(std::back_inserter(out_), "\x1b[{};{}H", to.y + 1, to.x + 1);
  } else {
    const auto gap = row.subspan(cursor_->x, to.x - cursor_->x);
    const auto is_cheap = [&](const Cell& cell) { return cell.text().size() == 1 && cell.style == style_; };
    if (std::ssize(gap) <= kCheapGap && std::ranges::all_of(gap, is_cheap)) {
      for (const Cell& cell : gap) out_ += cell.bytes[0];
    } else {
      fmt::format_to(std::back_inserter(out_), "\x1b[{}C", gap.size());
    }
  }
  cursor_ = to;
}

void Painter::set_style(Style style) {
  if (abilities_.colours == Colours::none) style.ink = Ink::plain;
  if (std::exchange(style_, style) == style) return;
  const auto& inks = abilities_.colours == Colours::extended ? kExtendedInks : kBasicInks;
  out_.append("\x1b[0").append(kFaces.at(static_cast<std::size_t>(style.face)));
  out_.append(inks.at(static_cast<std::size_t>(style.ink))) += 'm';
}

void Painter::send(const Cell& cell, int columns) {
  const std::string_view text = cell.text();
  cursor_->x += columns;
  if (text.size() == 1) {
    out_ += text.front();
  } else if (!abilities_.unicode) {
    out_.append(columns, ascii_for(text).value_or('?'));
  } else {
    out_ += text;
    // The terminal may disagree with us on the width of a character from a name or a command. The cursor is then
    // positioned anew, so that the rest of the line does not shift.
    if (!ascii_for(text)) cursor_.reset();
  }
}

}  // namespace gpuvane::tui
