#pragma once

// Command lines, as they are shown and compared.

#include <string>
#include <string_view>

#include "model/frame.h"

namespace gpuvane::tui {

// Without the program's directory.
std::string_view brief_command(std::string_view command);

// The name if there is no command line.
std::string_view brief_command(const ProcessIdentity& identity);

// The command line less the numbers in which the ranks of one job differ.
std::string without_rank(std::string_view command);

}  // namespace gpuvane::tui
