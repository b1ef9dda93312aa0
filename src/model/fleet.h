#pragma once

// The GPUs of many hosts, as a Prometheus server knows them.

#include <string>
#include <tuple>
#include <vector>

#include "model/frame.h"

namespace gpuvane {

struct FleetGpu {
  using Key = std::tuple<std::string, int, std::string>;

  std::string host;
  DeviceSample sample;            // its index is its host's; it has no processes
  std::vector<std::string> jobs;  // the scheduler's
  bool is_reserved = false;       // through gpuvane's launcher

  Key key() const { return {host, sample.index(), sample.device->uuid}; }
};

struct Fleet {
  WallTime time;
  std::vector<FleetGpu> gpus;  // by host, then by index
};

}  // namespace gpuvane
