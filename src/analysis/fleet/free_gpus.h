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

struct GpuUse {
  // `other` is a GPU that is in use without a job or a reservation, or whose use is unknown.
  enum class Kind { other, free, reserved, job };

  Kind kind = Kind::other;
  std::string text;  // "free", "reserved", "job 812", or empty
};

GpuUse use_of(const FleetHost& host, const DeviceSample& gpu);

}  // namespace gpuvane
