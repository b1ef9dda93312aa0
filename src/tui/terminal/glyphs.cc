#include "tui/terminal/glyphs.h"

#include <algorithm>
#include <utility>

namespace gpuvane::tui {
namespace {

using StandIn = std::pair<std::string_view, char>;

constexpr auto kStandIns = std::to_array<StandIn>({
    {"▁", '_'}, {"▂", '.'}, {"▃", ':'}, {"▄", ':'}, {"▅", '|'}, {"▆", '|'}, {"▇", '#'}, {"■", '#'}, {"□", '+'},
    {"·", '.'}, {"─", '-'}, {"━", '='}, {"│", '|'}, {"└", '+'}, {"●", '*'}, {"◆", '!'}, {"▲", '^'}, {"▼", 'v'},
    {"↑", '^'}, {"↓", 'v'}, {"←", '<'}, {"→", '>'}, {"…", '~'}, {"×", 'x'}, {"°", ' '}, {"≥", '>'}, {"┐", '+'},
});

char ascii_for_dots(Dots dots) {
  if (dots.has_row(2)) return ':';
  return dots.has_row(1) ? '.' : '_';
}

}  // namespace

std::optional<char> ascii_for(std::string_view glyph) {
  if (glyph.empty()) return std::nullopt;
  const char32_t code = utf8::unchecked::peek_next(glyph.begin());
  const bool is_braille = code >= Dots::kFirstCodePoint && code <= Dots::kFirstCodePoint + 0xFF;
  if (is_braille) return ascii_for_dots(Dots(code - Dots::kFirstCodePoint));
  const auto found = std::ranges::find(kStandIns, glyph, &StandIn::first);
  return found == kStandIns.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace gpuvane::tui
