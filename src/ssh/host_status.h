#pragma once

#include <string>
#include <vector>

#include "model/fleet.h"
#include "model/gpu_selection.h"

namespace gpuvane::ssh {

struct StatusQuery {
  std::vector<std::string> hosts;
  GpuSelection gpus;  // on each host
  FieldSet fields;
  Duration timeout{};
};

// Asks every host once. The fleet has them all in the order given, each with its GPUs or with an error.
Fleet read_hosts(const StatusQuery& query);

// What a reply, or the lack of one, says of the selected GPUs of the host that the user calls `name`.
FleetHost host_from(const std::string& name, const Result<std::string>& reply, const GpuSelection& gpus, WallTime now);

}  // namespace gpuvane::ssh
