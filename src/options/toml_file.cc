#include "options/toml_file.h"

#include <algorithm>
#include <map>

// toml++ asserts things that a mistyped file can make false, as "[," does, and then goes on to report the error itself.
// So its assertions must neither abort nor, as they would with NDEBUG, become assumptions for the optimizer.
#undef NDEBUG
#define TOML_ASSERT(condition) static_assert(true)
#include <toml++/toml.h>

#include "base/text.h"
#include "base/text_decoder.h"

namespace gpuvane {
namespace {

constexpr std::int64_t kFormatVersion = 1;
constexpr int kDeepestToml = 64;

std::optional<std::string> as_typed(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* flag = node.as_boolean()) return flag->get() ? "true" : "false";
  if (const auto* integer = node.as_integer()) return std::to_string(integer->get());
  if (!node.is_floating_point()) return std::nullopt;
  // 1.0 must not become 1, which a program may take for another type.
  const std::string number = fmt::to_string(node.as_floating_point()->get());
  return number.find_first_not_of("-0123456789") == std::string::npos ? number + ".0" : number;
}

TomlEntry entry_of(std::string_view table, std::string_view key, const toml::node& node) {
  TomlEntry entry{std::string(table), std::string(key)};
  if (const auto item = as_typed(node)) {
    entry.items = {*item};
    entry.kind = node.is_string() ? TomlEntry::Kind::text : TomlEntry::Kind::number;
    if (node.is_boolean()) entry.kind = TomlEntry::Kind::boolean;
  } else if (const auto* list = node.as_array(); list != nullptr && std::ranges::all_of(*list, [](const toml::node& n) {
                                                   return as_typed(n).has_value();
                                                 })) {
    entry.kind = TomlEntry::Kind::list;
    for (const toml::node& element : *list) entry.items.push_back(*as_typed(element));
  }
  return entry;
}

// The length of the string or comment that the text starts with, or 1 for any other character.
std::size_t token_length(std::string_view text) {
  const char first = text.front();
  if (first == '#') return std::min(text.find('\n'), text.size());
  if (first != '"' && first != '\'') return 1;
  const bool is_multiline = text.starts_with(std::string(3, first));
  const std::string_view quote = text.substr(0, is_multiline ? 3 : 1);
  std::size_t at = quote.size();
  while (at < text.size() && !text.substr(at).starts_with(quote)) at += first == '"' && text[at] == '\\' ? 2 : 1;
  // A multi-line string may end in quotes of its own.
  return std::min(is_multiline ? text.find_first_not_of(first, at) : at + 1, text.size());
}

// The library recurses once for each part of a dotted key, without a limit, so this must be known before it parses.
bool is_nested_too_deep(std::string_view text) {
  std::vector<int> open{0};  // the depth within each bracket
  for (int depth = 0; !text.empty(); text.remove_prefix(token_length(text))) {
    const char c = text.front();
    if (c == '.') ++depth;
    if (c == '[' || c == '{') open.push_back(++depth);
    if ((c == ']' || c == '}') && open.size() > 1) open.pop_back();
    if (c == ',' || c == '\n') depth = open.back();
    if (depth > kDeepestToml) return true;
  }
  return false;
}

Result<toml::table> parse_toml(std::string_view text, const std::string& path) {
  if (is_nested_too_deep(text))
    return bad_input("{} is past the limit of {} levels of keys and lists", printable(path), kDeepestToml);
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    return bad_input("{}, line {}: {}", printable(path), error.source().begin.line, printable(error.description()));
  }
}

}  // namespace

Result<std::vector<TomlEntry>> read_toml_file(const std::string& path) {
  return read_text_file(path).and_then([&](const std::string& text) { return parse_toml_entries(text, path); });
}

Result<std::vector<TomlEntry>> parse_toml_entries(std::string_view text, const std::string& path) {
  const auto file = parse_toml(text, path);
  if (!file) return propagate(file);
  if ((*file)["version"].value_or(kFormatVersion) > kFormatVersion) {
    return bad_input("{} is for a newer gpuvane; this one reads version {}", printable(path), kFormatVersion);
  }
  std::multimap<toml::source_position, TomlEntry> by_position;
  for (const auto& [name, node] : *file) {
    if (name == "version") continue;
    if (!node.is_table()) {
      by_position.emplace(node.source().begin, entry_of("", name.str(), node));
      continue;
    }
    for (const auto& [key, inner] : *node.as_table())
      by_position.emplace(inner.source().begin, entry_of(name.str(), key.str(), inner));
  }
  std::vector<TomlEntry> entries;
  entries.reserve(by_position.size());
  for (auto& [position, entry] : by_position) entries.push_back(std::move(entry));
  return entries;
}

}  // namespace gpuvane
