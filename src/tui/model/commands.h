#pragma once

// Command lines, as they are shown and compared.

#include <string>
#include <string_view>

#include "model/frame.h"

namespace gpuvane::tui {

// The command line without the program's directory.
std::string_view brief_command(std::string_view command);

// The same for a process. If its command line is unknown, this gives its name.
std::string_view brief_command(const ProcessIdentity& identity);

// The command line without the numbers in which the ranks of one job differ.
std::string without_rank(std::string_view command);

}  // namespace gpuvane::tui
