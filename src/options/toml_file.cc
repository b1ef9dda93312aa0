#include "options/toml_file.h"

#include <algorithm>
#include <map>

#include <toml++/toml.h>

#include "base/text.h"
#include "base/text_decoder.h"

namespace gpuvane {
namespace {

constexpr std::int64_t kFormatVersion = 1;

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

Result<toml::table> parse_toml(const std::string& path) {
  const auto text = read_text_file(path);
  if (!text) return propagate(text);
  try {
    return toml::parse(*text);
  } catch (const toml::parse_error& error) {
    return bad_input("{}, line {}: {}", printable(path), error.source().begin.line, printable(error.description()));
  }
}

}  // namespace

Result<std::vector<TomlEntry>> read_toml_file(const std::string& path) {
  const auto file = parse_toml(path);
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
