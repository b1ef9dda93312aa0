#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/frame.h"

namespace gpuvane {

// Frames as a table for a data frame library, with a row for each GPU of each frame. An unknown value is NaN.
class Columns final : public FrameSink {
 public:
  using Column = std::vector<double>;

  void add(const Frame& frame) override;

  Column time_us;  // microseconds since 1970, which a double holds exactly
  Column elapsed_s;
  std::vector<int> gpu;
  std::vector<int> state;  // a DeviceState
  std::vector<int> phase;  // a position in `phase_names`, or -1 outside any phase
  std::vector<std::string> phase_names;
  std::map<Field, Column> metrics;

 private:
  void begin_phase(const std::string& name);

  std::unordered_map<std::string, int> phase_positions_;
  int current_phase_ = -1;
};

}  // namespace gpuvane
