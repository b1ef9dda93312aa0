#pragma once

// What --help prints, and the parts of it that the manual shares.

#include <span>
#include <string>

#include "cli/command.h"

namespace gpuvane {

inline constexpr std::string_view kPurpose = "See, explain and share GPUs of any vendor, without root or a daemon";

// For example, "gpuvane monitor [OPTIONS] [-- COMMAND...]".
std::string usage_line(const Command& command);

// For example, "-i, --interval TIME".
std::string spell_option(const Option& option);

std::string format_overview(std::span<const Command> commands);
std::string format_help(const Command& command, std::size_t width);

}  // namespace gpuvane
