#include "text/escape.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"

namespace gpuvane {
namespace {

// An underscore inside a word is not emphasis, and file names are full of them.
bool is_inside_word(std::string_view text, std::size_t at) {
  const auto is_word = [&](std::size_t i) { return std::isalnum(static_cast<unsigned char>(text[i])) != 0; };
  return at > 0 && at + 1 < text.size() && is_word(at - 1) && is_word(at + 1);
}

// Returns the name, such as "__getitem__" or "<module>", with which the text starts, or nothing. Stacks are full of
// these, and where Markdown is read as it is, as on a terminal, they are clearer as code than with escapes.
std::string_view python_name_at(std::string_view text) {
  for (const std::string_view name : {"<module>", "<lambda>", "<genexpr>", "<listcomp>", "<dictcomp>", "<setcomp>"}) {
    if (text.starts_with(name)) return name;
  }
  if (!text.starts_with('_')) return "";
  const std::string_view word = text.substr(0, text.find_first_not_of("_abcdefghijklmnopqrstuvwxyz0123456789"));
  return word.ends_with('_') && !word.starts_with("__") ? "" : word;
}

// Returns the command that advice quotes, such as "`gpuvane run --mem`", with which the text starts, or nothing. It has
// only letters, spaces and hyphens, so it is harmless also where it comes from outside.
std::string_view quoted_command_at(std::string_view text) {
  if (!text.starts_with("`gpuvane ")) return "";
  const std::size_t end = text.find_first_not_of(" -abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", 1);
  return end != std::string_view::npos && text[end] == '`' ? text.substr(0, end + 1) : "";
}

}  // namespace

std::string escape_markdown(std::string_view text) {
  std::string escaped;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const std::string_view after_space = i > 0 && text[i - 1] == ' ' ? text.substr(i) : "";
    if (const std::string_view command = quoted_command_at(after_space); !command.empty()) {
      escaped += command;
      i += command.size() - 1;
      continue;
    }
    if (const std::string_view name = python_name_at(after_space); !name.empty()) {
      escaped.append("`").append(name).append("`");
      i += name.size() - 1;
      continue;
    }
    const char c = text[i];
    if (std::string_view("\\`*[]|~&$").find(c) != std::string_view::npos || (c == '_' && !is_inside_word(text, i)))
      escaped += '\\';
    escaped += c == '<' ? "&lt;" : text.substr(i, 1);
  }
  return escaped;
}

std::string escape_markdown_block(std::string_view text) {
  std::string escaped = escape_markdown(trim(text));
  const std::size_t digits = std::min(escaped.find_first_not_of("0123456789"), escaped.size());
  const std::string_view rest = std::string_view(escaped).substr(digits);
  const bool is_numbered = rest == "." || rest == ")" || rest.starts_with(". ") || rest.starts_with(") ");
  if (digits > 0 ? is_numbered : rest.find_first_of("#>+-") == 0) escaped.insert(digits, 1, '\\');
  return escaped;
}

std::string escape_markup(std::string_view text) {
  // U+FFFE and U+FFFF are valid UTF-8, but XML forbids them.
  constexpr auto kEscapes = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"\uFFFE", "\uFFFD"}, {"\uFFFF", "\uFFFD"}});
  std::string escaped;
  while (!text.empty()) {
    const auto* escape =
        std::ranges::find_if(kEscapes, [&](const auto& entry) { return text.starts_with(entry.first); });
    const auto [from, to] = escape == kEscapes.end() ? std::pair(text.substr(0, 1), text.substr(0, 1)) : *escape;
    escaped += to;
    text.remove_prefix(from.size());
  }
  return escaped;
}

std::string defuse_formula(std::string_view text) {
  return std::string(trim(text).find_first_of("=+-@") == 0 ? "'" : "").append(text);
}

std::string csv_cell(std::string_view text) {
  std::string cell;
  for (const char c : defuse_formula(text)) cell.append(c == '"' ? 2 : 1, c);
  return cell.find_first_of(",;\"") == std::string::npos ? cell : fmt::format("\"{}\"", cell);
}

}  // namespace gpuvane
