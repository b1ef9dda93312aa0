#pragma once

#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "importers/json/json_text.h"

namespace gpuvane::importers {

using Json = nlohmann::json;

// Parses the first object of a whole reply, and fails only at one of JsonText's limits. Invalid JSON has no members.
inline Result<Json> parse_within_limits(std::string_view text) {
  JsonText object;
  if (const auto rest = object.append(text); !rest) return propagate(rest);
  return Json::parse(object.text(), nullptr, /*allow_exceptions=*/false);
}

// The accessors below take a member that is absent or of the wrong type as unknown, and so never throw.
inline const Json& member(const Json& object, std::string_view key) {
  static const Json null;
  const auto found = object.find(key);
  return found == object.end() ? null : *found;
}

inline std::string_view raw_text(const Json& json) {
  return json.is_string() ? json.get_ref<const std::string&>() : std::string_view();
}

inline std::string text_at(const Json& object, std::string_view key) {
  return printable(raw_text(member(object, key)));
}

}  // namespace gpuvane::importers
