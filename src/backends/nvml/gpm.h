#pragma once

#include <optional>

#include "backends/nvml/session.h"
#include "model/metrics.h"

namespace gpuvane::nvml {

// Returns the fields that come from GPM, NVML's GPU performance monitoring.
FieldSet gpm_fields();

// Reads the profiling metrics of a GPU, or of one MIG GPU instance, on Hopper and later. Each metric is the mean
// between two samples.
class GpmSampler {
 public:
  explicit GpmSampler(const Api& api, std::optional<unsigned> gpu_instance = std::nullopt)
      : api_(api), gpu_instance_(gpu_instance) {}
  GpmSampler(const GpmSampler&) = delete;
  GpmSampler& operator=(const GpmSampler&) = delete;
  ~GpmSampler();

  // Takes the first sample unless that has been done. Priming several samplers before reading any lets them share one
  // wait.
  Status prime(ReadSession& session);

  // Sets gpm_fields(), or none of them if the last read was too recent. The first read waits for its second sample.
  void read(ReadSession& session, Metrics& metrics);

 private:
  Status take(ReadSession& session, GpmSample& sample);
  void compute(ReadSession& session, Metrics& metrics);

  const Api& api_;
  std::optional<unsigned> gpu_instance_;
  GpmSample earlier_ = nullptr;
  GpmSample later_ = nullptr;
  std::optional<SteadyTime> earlier_time_;
  bool has_answered_ = false;
};

}  // namespace gpuvane::nvml
