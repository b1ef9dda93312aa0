#pragma once

// --fail-on, for the commands that have it.

#include <vector>

#include "analysis/checks/check.h"
#include "cli/command.h"

namespace gpuvane {

inline constexpr Option kFailOnOption{
    .name = "fail-on",
    .value = "CHECKS",
    .help = "Exit 3 on a kind of finding or a threshold, as in memory_leak or 'max_memory>70G'",
    .repeats = true};

void read_checks(OptionReader& options, std::vector<Check>& checks, bool has_baseline = false);

// Says on stderr what tripped and what could not be checked, each after `prefix`, and gives the exit status.
int announce(const CheckOutcome& outcome, std::string_view prefix = "");

}  // namespace gpuvane
