#pragma once

#include <map>
#include <string>

#include "model/fleet.h"

namespace gpuvane {

// Whether a GPU is known to be idle, by the launcher's measure, and nobody has been given it.
bool is_free(const FleetGpu& gpu);

// The indices of each host's free GPUs, as in "0, 4-7".
std::map<std::string, std::string> free_by_host(const Fleet& fleet);

// "free", "job 812", "reserved", or nothing.
std::string describe_use(const FleetGpu& gpu);

}  // namespace gpuvane
