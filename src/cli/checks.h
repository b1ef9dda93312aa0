#pragma once

// The --fail-on option, which several commands share.

#include <vector>

#include "analysis/checks/check.h"
#include "cli/command.h"

namespace gpuvane {

inline constexpr Option kFailOnOption{
    .name = "fail-on",
    .value = "CHECKS",
    .help = "Exit with status 3 on a kind of finding (memory_leak) or past a threshold ('max_memory>70G')",
    .repeats = true};

void read_checks(OptionReader& options, std::vector<Check>& checks, bool has_baseline = false);

// Prints to stderr which checks tripped and which could not be made, each line after `prefix`. Gives the exit status.
int announce(const CheckOutcome& outcome, std::string_view prefix = "");

}  // namespace gpuvane
