#include "base/text.h"

#if __has_include(<xlocale.h>)
#include <xlocale.h>  // macOS declares newlocale() here
#endif

#include <utf8.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <cwchar>

#include <fmt/format.h>

namespace gpuvane {
namespace {

constexpr char32_t kReplacement = 0xFFFD;

// The characters that could move a terminal's cursor or disguise a text: the C0 and C1 controls, the line separators,
// and the marks that reorder the text around them.
bool is_unsafe(char32_t code) {
  struct CodeRange {
    char32_t first;
    char32_t last;
  };
  constexpr auto kUnsafe = std::to_array<CodeRange>(
      {{0, 0x1F}, {0x7F, 0x9F}, {0x61C, 0x61C}, {0x200E, 0x200F}, {0x2028, 0x202E}, {0x2066, 0x2069}});
  return std::ranges::any_of(kUnsafe, [&](CodeRange range) { return code >= range.first && code <= range.last; });
}

struct Character {
  char32_t code;
  std::size_t bytes;
};

// A byte that starts no valid sequence decodes as one replacement character.
Character decode_first(std::string_view text) {
  constexpr std::size_t kLongestSequence = 4;
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return {lead, 1};
  const std::string_view head = text.substr(0, kLongestSequence);
  if (utf8::find_invalid(head.begin(), head.end()) == head.begin()) return {kReplacement, 1};
  std::string_view::iterator end = head.begin();
  const char32_t code = utf8::unchecked::next(end);
  return {code, static_cast<std::size_t>(end - head.begin())};
}

// Widths come from the C library's wcwidth(), which terminal programs such as tmux go by too. The libraries that have
// tables of their own cannot be linked into one Apache-licensed file: conda-forge has no static archive of utf8proc,
// and libunistring is under the LGPL.
//
// wcwidth() needs a UTF-8 locale. We load one of our own, so that widths do not depend on LANG or LC_ALL, and the
// locale of a program that embeds gpuvane stays as it is. This gives -1 if there is none, or if it lacks the character.
int system_width_of(char32_t code) {
  static auto* const utf8_locale = [] {
    auto* const neutral = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    return neutral != nullptr ? neutral : newlocale(LC_CTYPE_MASK, "en_US.UTF-8", nullptr);
  }();
  if (utf8_locale == nullptr) return -1;
  auto* const before = uselocale(utf8_locale);  // for this thread only
  const int width = wcwidth(static_cast<wchar_t>(code));
  uselocale(before);
  return width;
}

// `encoded` is the same character in UTF-8.
std::size_t width_of(char32_t code, std::string_view encoded) {
  // All Latin letters and signs, such as "°", come before this, so that most commands never load the locale.
  constexpr char32_t kFirstCombiningMark = 0x300;
  if (code < kFirstCombiningMark || code == kReplacement) return 1;
  if (const int width = system_width_of(code); width >= 0) return width;
  // fmt knows the main blocks of wide characters, and adds no padding to one of them in a field of two columns.
  return fmt::formatted_size("{:2}", encoded) == encoded.size() ? 2 : 1;
}

}  // namespace

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(text);
  return pieces;
}

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& c : lowered) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return lowered;
}

std::string count_of(std::size_t count, std::string_view noun, std::string_view plural_ending) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : plural_ending);
}

std::string printable(std::string_view untrusted) {
  std::string safe;
  safe.reserve(untrusted.size());
  while (!untrusted.empty()) {
    const auto [code, bytes] = decode_first(untrusted);
    if (is_space(untrusted.front())) {
      safe += ' ';
    } else if (code == kReplacement || is_unsafe(code)) {
      safe += "\uFFFD";
    } else {
      safe += untrusted.substr(0, bytes);
    }
    untrusted.remove_prefix(bytes);
  }
  return safe;
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    const auto [code, bytes] = decode_first(text);
    width += width_of(code, text.substr(0, bytes));
    text.remove_prefix(bytes);
  }
  return width;
}

std::string ellipsize(std::string_view text, std::size_t width) {
  if (display_width(text) <= width) return std::string(text);
  if (width == 0) return "";
  std::size_t kept = 0;
  for (std::size_t used = 0;;) {
    const auto [code, bytes] = decode_first(text.substr(kept));
    used += width_of(code, text.substr(kept, bytes));
    if (used >= width) break;
    kept += bytes;
  }
  return fmt::format("{}…", text.substr(0, kept));
}

}  // namespace gpuvane
