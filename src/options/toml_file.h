#pragma once

// Only toml_file.cc knows the parsing library, which is slow to compile.

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace gpuvane {

struct TomlEntry {
  enum class Kind { text, number, boolean, list, other };

  std::string table;  // empty for a key that comes before the first table
  std::string key;
  Kind kind = Kind::other;
  std::vector<std::string> items;  // the value as it would be typed in a flag, or each element of a list
};

// Gives all keys in the order of the file. Refuses a file whose `version` is above 1.
Result<std::vector<TomlEntry>> read_toml_file(const std::string& path);

// The same for the text of such a file. `path` is only for errors.
Result<std::vector<TomlEntry>> parse_toml_entries(std::string_view text, const std::string& path);

}  // namespace gpuvane
