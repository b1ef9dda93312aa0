#pragma once

#include <optional>
#include <vector>

#include "model/frame.h"
#include "tui/model/gpu_track.h"

namespace gpuvane::tui {

struct ProcessCharts {
  Gauge utilization{Trend::Keep::mean};
  Gauge memory_mib{Trend::Keep::highest};
};

// What is remembered of one process's use of one GPU.
class ProcessTrack {
 public:
  ProcessTrack(int gpu, const SamplePosition& now, bool is_charted);

  void add(const TimeScale& time, const SamplePosition& now, const Process& process);

  // Call this instead of add() when the GPU cannot tell whether the process is still there. Its numbers become unknown.
  void lose_sight(const TimeScale& time, const SamplePosition& now);

  int gpu() const { return gpu_; }
  const Process& latest() const { return latest_; }
  const Span& seen() const { return seen_; }
  bool is_out_of_sight() const { return is_out_of_sight_; }
  std::optional<double> peak_mib() const { return peak_mib_; }
  const std::optional<ProcessCharts>& charts() const { return charts_; }

  // Its command line without the numbers that differ between the ranks of a job.
  const std::string& shared_command() const { return shared_command_; }

  // The growth is measured over the last minute, or over as much of it as was watched. It is unknown for the first 10
  // s.
  std::optional<double> growth_mib_per_min() const;

 private:
  struct Reading {
    Duration elapsed;
    double mib;
  };

  int gpu_;
  Process latest_;
  std::string shared_command_;
  Span seen_;
  bool is_out_of_sight_ = false;
  std::optional<double> peak_mib_;
  std::vector<Reading> last_minute_;
  std::optional<ProcessCharts> charts_;
};

}  // namespace gpuvane::tui
