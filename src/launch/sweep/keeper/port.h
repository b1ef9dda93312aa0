#pragma once

// {port} is a TCP port that is free where the job runs. Only the job's keeper is there, so the launcher leaves a mark
// in the command, and the keeper replaces it.

#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

namespace gpuvane {

// No argument or value can hold a NUL, so nothing that the user wrote is taken for the mark.
inline constexpr std::string_view kPortMark("\0port", 5);

// Replaces every mark with the same free port. No other job on this host, of any user, is given that port while the
// result is open. The result is empty if there was no mark.
Result<Fd> fill_in_port(std::vector<std::string>& arguments);

}  // namespace gpuvane
