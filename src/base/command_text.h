#pragma once

// Cuts command lines to a width. What differs between two jobs is seldom at the start of their commands, so cutting
// off the end would leave them looking the same.

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gpuvane {

// "python train.py" for "/opt/bin/python train.py".
std::string_view without_program_directory(std::string_view command);

// Cuts printable commands that are shown together to `width` columns each, with "…" for each part that is left out. A
// command keeps its script, the arguments that the others lack, its program and then its last arguments, in that order
// of need. Labels before the program, such as "(job 812)", "[ctr a1]" and "8×", are kept too.
std::vector<std::string> shorten_commands(std::span<const std::string> commands, std::size_t width);

// The same for a command that stands alone.
std::string shorten_command(std::string_view command, std::size_t width);

}  // namespace gpuvane
