#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "model/fleet.h"

namespace gpuvane {

// Whether nobody has been given the GPU, and it is known to be idle enough that `gpuvane run` would take it whole.
bool is_free(const FleetHost& host, const DeviceSample& gpu);

struct FreeGpus {
  std::size_t count = 0;
  std::map<std::string, std::string> by_host;  // the indices, as in "0, 4-7", for each host that has any
};

FreeGpus find_free_gpus(const Fleet& fleet);

// "Free: 3 of 16 GPUs", and how many hosts do not answer if their GPUs are therefore not counted.
std::string describe_free_count(const Fleet& fleet, const FreeGpus& free_gpus);

// "free", "job 812" or "reserved". Empty for a GPU that is in use without any of these, or whose use is unknown.
std::string describe_use(const FleetHost& host, const DeviceSample& gpu);

}  // namespace gpuvane
