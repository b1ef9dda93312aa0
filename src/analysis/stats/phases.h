#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/stats/energy.h"
#include "analysis/stats/tally.h"
#include "model/frame.h"
#include "model/run.h"

namespace gpuvane {

struct PhaseGpu {
  Usage usage;
  EnergyStep energy;
};

// All the stretches of a run that began with a mark of one name.
struct Phase {
  std::string name;
  std::uint64_t times = 0;  // how often it began
  std::uint64_t samples = 0;
  Duration duration{};
  std::map<int, PhaseGpu> gpus;
};

// Divides a run among its phases. Marks fall between samples: time and energy are split at the mark, and a reading
// belongs to the phase in which it was taken.
class PhaseTotals {
 public:
  static constexpr std::size_t kMostPhases = 1000;  // later names are lumped together

  PhaseTotals();

  // For each frame, call advance() and then add() for each of its GPUs.
  void advance(const Frame& frame);
  void add(const DeviceSample& sample, const EnergyStep& energy);

  // Gives the phases in the order in which they first began, and none if there were no marks.
  std::vector<Phase> finish(const RunEnd& end);

 private:
  void begin(const Mark& mark);
  void spend_until(Duration elapsed);

  std::vector<Phase> phases_;
  std::size_t current_ = 0;
  std::optional<Duration> reached_;
  std::vector<std::pair<std::size_t, Duration>> step_;  // the time since the last frame, by phase
  Duration step_length_{};
};

}  // namespace gpuvane
