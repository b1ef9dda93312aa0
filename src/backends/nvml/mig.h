#pragma once

#include <map>

#include "backends/nvml/gpm.h"
#include "backends/nvml/session.h"
#include "model/frame.h"

namespace gpuvane::nvml {

// Reads the MIG instances of one GPU. They are listed afresh each time, because NVML reuses their handles after a
// reconfiguration.
class MigReader {
 public:
  // Sets `instances`, and returns their handles. If `profile` is set, it also reads each instance's SM activity.
  std::vector<Handle> read(ReadSession& session, bool profile, DeviceSample& sample);

 private:
  struct Profile {
    Profile(const Api& api, unsigned gpu_instance) : sampler(api, gpu_instance) {}

    GpmSampler sampler;
    Metrics latest;
  };

  bool enabled(ReadSession& session);
  void read_profiles(ReadSession& session, std::vector<Instance>& instances);

  bool enabled_ = false;
  SteadyTime mode_due_;
  std::map<int, Profile> profiles_;  // by GPU instance
};

}  // namespace gpuvane::nvml
