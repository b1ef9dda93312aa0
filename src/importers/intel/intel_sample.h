#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

#include "model/frame.h"

namespace gpuvane::importers {

// Collects the values of one sample of intel_gpu_top, from any of its formats.
class IntelSample {
 public:
  // `group` and `item` are as the JSON spells them: ("frequency", "actual"), ("Video/1", "busy").
  void add(std::string_view group, std::string_view item, double number);
  void add_process(Process process) { sample_.processes.push_back(std::move(process)); }
  void note_that_processes_are_listed() { sample_.process_status = Status::ok; }

  // The number of engines of that class that the sample lists separately, and at least 1.
  int engine_count(std::string_view name) const;

  std::optional<Duration> period() const { return period_; }
  std::size_t impossible_values() const { return impossible_values_; }
  bool empty() const { return sample_.metrics.fields().empty() && impossible_values_ == 0; }

  DeviceSample finish() &&;

 private:
  DeviceSample sample_;
  std::array<int, kFieldCount> counts_{};  // for each field, the number of engines whose mean it holds
  std::optional<Duration> period_;
  std::size_t impossible_values_ = 0;
};

}  // namespace gpuvane::importers
