#pragma once

#include <span>
#include <string>
#include <string_view>

#include "cli/command.h"

namespace gpuvane {

// These give a hint for an unknown word, such as " Did you mean top?", with its leading space. They give an empty text
// if no known word is close.
std::string suggest_command(std::string_view typed, std::span<const Command> commands);
std::string suggest_option(std::string_view typed, const Command& command, std::span<const Command> commands);

}  // namespace gpuvane
