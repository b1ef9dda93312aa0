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
  Usage by_command;
  EnergyStep energy;
  EnergyStep shared_by_time;  // the part of `energy` that was measured together with other phases'
};

// All the stretches of a run that began with a mark of one name.
struct Phase {
  std::string name;
  std::uint64_t times = 0;  // how often it began
  std::uint64_t samples = 0;
  Duration duration{};
  std::map<int, PhaseGpu> gpus;
};

// Divides a run among its phases. Marks fall between samples, and a reading belongs to the phase in which it was taken.
// The energy between two readings is shared out by time, so it is exact only if there is a reading at each mark.
class PhaseTotals {
 public:
  static constexpr std::size_t kMostPhases = 1000;  // later names are lumped together

  PhaseTotals();

  // Call one of these for each frame and for the end. Then, for each GPU, add its energy readings and its sample.
  void advance(const Frame& frame);
  void advance(const RunEnd& end);
  void add_counted(int gpu, Duration until, double joules);
  void add(const DeviceSample& sample, const EnergyStep& energy);

  // Gives the phases in the order in which they first began, and none if there were no marks.
  std::vector<Phase> finish();

 private:
  struct Stretch {
    std::size_t phase;
    Duration start;
    Duration end;
  };

  void share_out(int gpu, Duration from, Duration until, const EnergyStep& energy);
  void begin(const Mark& mark);
  void spend_until(Duration elapsed);

  std::vector<Phase> phases_;
  std::size_t current_ = 0;
  std::optional<Duration> reached_;
  std::vector<Stretch> step_;              // the time since the last frame
  std::map<int, Duration> counted_until_;  // by GPU, within that time
};

}  // namespace gpuvane
