#pragma once

#include <optional>

#include "backends/nvml/session.h"
#include "model/metrics.h"

namespace gpuvane::nvml {

// The profiling fields.
FieldSet gpm_fields();

// Profiling metrics (Hopper and later) of a GPU or one MIG GPU instance. Each is a mean between two samples.
class GpmSampler {
 public:
  explicit GpmSampler(const Api& api, std::optional<unsigned> gpu_instance = std::nullopt)
      : api_(api), gpu_instance_(gpu_instance) {}
  GpmSampler(const GpmSampler&) = delete;
  GpmSampler& operator=(const GpmSampler&) = delete;
  ~GpmSampler();

  // Takes the first sample, if that is still to do. Priming several samplers first lets them share one wait.
  Status prime(Session& session);

  // Sets gpm_fields(), or none of them if the last read was too recent. The first read waits for its second sample.
  void read(Session& session, Metrics& metrics);

 private:
  Status take(Session& session, GpmSample& sample);
  void compute(Session& session, Metrics& metrics);

  const Api& api_;
  std::optional<unsigned> gpu_instance_;
  GpmSample earlier_ = nullptr;
  GpmSample later_ = nullptr;
  std::optional<SteadyTime> earlier_time_;
  bool has_answered_ = false;
};

}  // namespace gpuvane::nvml
