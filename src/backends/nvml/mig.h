#pragma once

#include <map>

#include "backends/nvml/gpm.h"
#include "backends/nvml/session.h"
#include "model/frame.h"

namespace gpuvane::nvml {

// The MIG instances of one GPU. They are listed afresh each time, because handles are reused after a reconfiguration.
class MigReader {
 public:
  // Sets `instances`, and completes the processes that the whole GPU gave: its own list needs privileges.
  void read(Session& session, bool profile, DeviceSample& sample);

 private:
  struct Profile {
    Profile(const Api& api, unsigned gpu_instance) : sampler(api, gpu_instance) {}

    GpmSampler sampler;
    Metrics latest;
  };

  bool enabled(Session& session);
  void read_profiles(Session& session, std::vector<Instance>& instances);

  bool enabled_ = false;
  SteadyTime mode_due_;
  std::map<int, Profile> profiles_;  // by GPU instance
};

}  // namespace gpuvane::nvml
