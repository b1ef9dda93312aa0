#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace gpuvane {

constexpr bool is_space(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

constexpr std::string_view trim(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

// Splits at every separator and keeps empty pieces: "a,,b" gives three pieces, and "" gives one.
std::vector<std::string_view> split(std::string_view text, char separator);

// Changes only the ASCII letters.
std::string lower_case(std::string_view text);

// Puts a count before a noun in the right number: "1 sample", "2 samples".
std::string count_of(std::size_t count, std::string_view noun, std::string_view plural_ending = "s");

// Makes untrusted text safe to show: valid UTF-8 on one line, with no control or direction-changing characters. Tabs
// and line ends become spaces, and the other unsafe characters become U+FFFD.
std::string printable(std::string_view untrusted);

// Returns how many terminal columns the text takes. The text must have been through printable().
std::size_t display_width(std::string_view text);

// Cuts printable text to `width` columns, ending in "…" if anything was cut.
std::string ellipsize(std::string_view text, std::size_t width);

}  // namespace gpuvane
