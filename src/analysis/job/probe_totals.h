#pragma once

// Adds up what --probe reported over a run.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "analysis/stats/tally.h"
#include "model/frame.h"

namespace gpuvane {

// The card that a reading is of. Where the probe could not tell, it is the only card that lists the process, if any.
std::optional<int> card_of(const AllocatorReading& reading, std::span<const DeviceSample> cards);

// One allocator, which serves one process on one card.
struct AllocatorUse {
  int pid = 0;
  std::optional<int> gpu;
  Framework framework = Framework::pytorch;
  std::string name;  // of the process; empty if no sample saw it
  std::optional<int> rank;
  Tally allocated_mib;
  Tally reserved_mib;
  Tally fragmented_mib;
  std::optional<std::uint64_t> retries;
  std::uint64_t failures = 0;                            // whether the job caught them or not
  std::shared_ptr<const std::vector<LineMemory>> lines;  // when they held the most; null if they were never listed
};

struct ProbeSummary {
  std::vector<AllocatorUse> allocators;    // by card, and then by pid
  std::uint64_t forgotten_allocators = 0;  // small ones that were dropped to bound the list
  std::vector<std::string> problems;
};

class ProbeTotals {
 public:
  // `frame` helps to name processes and cards. It is null for the reports that came after the last one.
  void add(const ProbeReports& reports, const Frame* frame);

  bool saw_card(int gpu) const { return cards_.contains(gpu); }

  // Gives nothing for a run without --probe.
  std::optional<ProbeSummary> finish() const;

 private:
  using Key = std::tuple<int, std::optional<int>, Framework>;  // with the pid, and the card as the probe gave it

  AllocatorUse& add_reading(const AllocatorReading& reading, const Frame* frame);

  std::optional<ProbeSummary> summary_;  // without its allocators
  std::map<Key, AllocatorUse> allocators_;
  std::set<int> cards_;
};

}  // namespace gpuvane
