#pragma once

// The output of `intel_gpu_top -J`, made from gpuvane's own samples. A value that is unknown is left out.

#include <cstddef>
#include <optional>
#include <string>

#include "model/frame.h"

namespace gpuvane {

// The fields that the samples given to the functions below must have.
FieldSet intel_gpu_top_fields();

// Formats one JSON array of samples, piece by piece, so that each sample can be written as soon as it is taken.
class IntelGpuTopArray {
 public:
  explicit IntelGpuTopArray(SteadyTime start) : last_sample_time_(start) {}

  // The text of the next sample, with the bracket or comma that goes before it.
  std::string add(const DeviceSample& gpu, SteadyTime now);
  std::string ending() const { return size_ == 0 ? "[]\n" : "\n]\n"; }
  std::size_t size() const { return size_; }

 private:
  SteadyTime last_sample_time_;
  std::size_t size_ = 0;
};

// A warning if the engines' load is partial or unknown. The JSON itself has no key in which to say so.
std::optional<std::string> explain_hidden_load(const DeviceSample& gpu);

}  // namespace gpuvane
