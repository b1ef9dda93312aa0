#pragma once

#include <map>
#include <string>
#include <tuple>

#include "analysis/findings/live_findings.h"
#include "model/frame.h"
#include "tui/model/gpu_track.h"
#include "tui/model/process_track.h"
#include "tui/model/tree_track.h"

namespace gpuvane::tui {

// All that the screen knows from the frames so far, in bounded memory. It depends on nothing but the frames, so a
// replay shows what a live screen would have shown. It can be copied, and a replay goes back in time by restoring a
// copy.
class Model {
 public:
  using Processes = std::map<std::tuple<int, int, std::string>, ProcessTrack>;  // by GPU, pid and MIG instance

  // `period` is the usual time between frames.
  explicit Model(Duration period) : time_(period) {}

  void add(const Frame& frame);

  std::uint64_t frames() const { return timeline_.samples(); }
  const Frame& frame() const { return frame_; }
  const SamplePosition& now() const { return timeline_.now(); }
  const TimeScale& time() const { return time_; }

  // Null if the latest frame lacks it.
  const DeviceSample* sample_of(int gpu) const;
  const GpuTrack& track_of(const DeviceSample& gpu) const { return gpus_.at(gpu.index()); }
  const GpuTrack& mean_of_all() const { return all_; }
  const Processes& processes() const { return processes_; }
  // The process tree of the monitored job, which only a recording has.
  const TreeTrack& tree() const { return tree_; }
  const LiveFindings& findings() const { return findings_; }

  // The latest mark's name.
  const std::string& phase() const { return phase_; }

 private:
  void follow_processes();

  Timeline timeline_;
  TimeScale time_;
  Frame frame_;
  std::map<int, GpuTrack> gpus_;
  GpuTrack all_;
  Processes processes_;
  TreeTrack tree_;
  LiveFindings findings_;
  std::string phase_;
};

}  // namespace gpuvane::tui
