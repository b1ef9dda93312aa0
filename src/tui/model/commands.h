#pragma once

// Command lines, as they are shown and compared.

#include <string>
#include <string_view>

#include "model/frame.h"

namespace gpuvane::tui {

// A process's command line without the program's directory, or its name if that is unknown.
std::string_view brief_command(const ProcessIdentity& identity);

// The command line without the numbers in which the ranks of one job differ.
std::string without_rank(std::string_view command);

}  // namespace gpuvane::tui
