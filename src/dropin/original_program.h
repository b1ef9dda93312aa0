#pragma once

// A link to gpuvane can hide the program that it stands in for. This hands a call on to that program.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "process/command.h"

namespace gpuvane {

// The command that runs the next program called `name` on the PATH with these words, if there is one. The search starts
// after gpuvane's own link and wraps around. It skips gpuvane, and any program that has been handed this call before,
// so that a wrapper script which calls the link cannot cause a loop.
std::optional<CommandSpec> call_to_original(std::string_view name, std::vector<std::string> words);

}  // namespace gpuvane
