#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/frame.h"

namespace gpuvane {

// Follows the marks of a run, to tell in which phase a change between two samples happened.
class PhaseCursor {
 public:
  void advance(std::span<const Mark> marks);

  // Empty outside any phase, and where a whole phase fell between the last two samples, as the change may be its doing.
  std::string_view phase() const { return skipped_one_ ? std::string_view() : current_; }

 private:
  std::string current_;
  bool skipped_one_ = false;
};

struct PhaseShare {
  std::string name;
  double share = 0;
};

// Remembers in which phase each MiB that is still held was taken, as layers of a pile. What is given back comes off the
// top, so a phase that takes much and frees it again is not blamed for what another phase keeps.
class GrowthByPhase {
 public:
  void add(double mib, std::string_view phase);
  double height_mib() const { return height_mib_; }

  // The phase that took most of the memory between the two levels, if there is one.
  std::optional<PhaseShare> main_phase(double from_mib, double to_mib) const;

 private:
  struct Layer {
    std::string phase;
    double mib;
  };

  void compact();

  std::vector<Layer> layers_;  // the oldest first
  double height_mib_ = 0;
};

}  // namespace gpuvane
