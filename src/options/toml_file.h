#pragma once

// Only toml_file.cc knows the parsing library, which is slow to compile.

#include <string>
#include <vector>

#include "base/error.h"

namespace gpuvane {

struct TomlEntry {
  enum class Kind { text, number, boolean, list, other };

  std::string table;  // empty at the top
  std::string key;
  Kind kind = Kind::other;
  std::vector<std::string> items;  // as they would be typed: one, or those of a list
};

// The keys at the top and those of its tables, in the order of the file. Refuses a `version` above 1.
Result<std::vector<TomlEntry>> read_toml_file(const std::string& path);

}  // namespace gpuvane
