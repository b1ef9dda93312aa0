#pragma once

// A placeholder is "{name}" in a command, where the name has a value. Other braces, and "${name}", are ordinary text.

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace gpuvane {

using Placeholders = std::map<std::string, std::string, std::less<>>;

// The name and value of the placeholder that starts at `at`, or null. It is two characters longer than its name.
const Placeholders::value_type* placeholder_at(std::string_view text, std::size_t at, const Placeholders& values);

// Replaces each placeholder with its value. Braces within the values are left alone. This is for one argument of a
// command; shell_line.h does the same for a line that a shell will read.
std::string fill_placeholders(std::string_view text, const Placeholders& values);

}  // namespace gpuvane
