#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "analysis/death/job_failure.h"
#include "analysis/death/memory_climb.h"

namespace gpuvane {

// Follows the memory of every card and instance, to tell whether and where a job ran out of it.
class ShortageWatch {
 public:
  void add(Duration time, const DeviceSample& sample);

  // Each gives a `died` of `gpu_oom` from one kind of evidence, or nothing. The surest comes first.

  // The last error is about an allocation that the probe saw fail.
  std::optional<Finding> blame_failed_allocation(const JobFailure& failure, const ProbeEvidence& probe) const;
  // The last error says that GPU memory ran out.
  std::optional<Finding> blame_memory_message(const JobFailure& failure) const;
  // No error tells why, but a process ended right after an allocation had failed.
  std::optional<Finding> blame_caught_allocation(const JobFailure& failure, const ProbeEvidence& probe) const;
  // The samples show memory reaching the limit at the end.
  std::optional<Finding> blame_memory_climb(const JobFailure& failure) const;

 private:
  struct Card {
    MemoryClimb memory;
    PerInstance<MemoryClimb> instances;
  };

  // A card or an instance that the job ran on.
  struct Memory {
    Scope scope;
    const MemoryClimb* readings;
    bool has_leaked = false;
  };

  std::vector<Memory> memories_of_job(const Summary& summary) const;
  Finding explain_shortage(const JobFailure& failure, const ProbeEvidence::Shortage& shortage,
                           std::string_view doubt) const;

  std::vector<Card> cards_;  // by index
};

}  // namespace gpuvane
