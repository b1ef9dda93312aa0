#pragma once

#include <functional>
#include <optional>
#include <thread>
#include <vector>

#include "engine/history.h"
#include "engine/mark_queue.h"
#include "engine/sampler.h"
#include "host/load_meter.h"
#include "model/run.h"

namespace gpuvane {

struct WatchOptions {
  std::vector<int> gpus;
  Query query;
  bool host_load = false;
  Duration host_load_period = 0s;  // between its readings, the last one is repeated
  // For an engine that has been in use before: the first frame repeats no earlier read and has no earlier Xid errors.
  bool starts_afresh = false;
  std::shared_ptr<MarkQueue> marks;  // if any, its marks go into the frames
  Duration period = 1s;              // at least 1 ms
  std::optional<Duration> length;    // end by itself after this long; a tick that falls on the end is taken

  // The history's bounds.
  Duration keep = 0s;
  std::size_t most_frames = 10'000;

  // Both run on the watch's thread. `on_frame` ends the watch by returning false; while it runs, ticks wait.
  std::function<bool(const Frame&)> on_frame;
  std::function<void()> on_end;
};

// Samples on its own thread, at its own period, until it is destroyed or ends. The engine must outlive it.
class Watch {
 public:
  Watch(Engine& engine, WatchOptions options);

  const History& history() const { return history_; }

  // Returns once the callback has had the first frame, or the watch has ended, or on `stop`. Whether there is a frame.
  bool wait_for_first_frame(const std::stop_token& stop = {});

  // Returns promptly, even while a device hangs. No callback runs afterwards.
  RunEnd stop();

 private:
  void run(const std::stop_token& stop);
  bool publish(Frame frame, SteadyTime began);
  void end_first_round();
  bool sleep_until(SteadyTime time, const std::stop_token& stop);

  const Clock& clock_;
  WatchOptions options_;
  Sampler sampler_;
  History history_;
  Condition sleep_;
  Condition first_round_;
  bool is_past_first_round_ = false;
  LoadMeter load_;
  std::optional<SteadyTime> start_;  // of the first frame
  RunEnd end_;
  std::jthread thread_;  // last, so that it starts after and stops before everything that it uses
};

}  // namespace gpuvane
