#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <thread>
#include <vector>

#include "engine/back_off.h"
#include "engine/history.h"
#include "engine/job/job_watch.h"
#include "engine/mark_queue.h"
#include "engine/sampler.h"
#include "engine/ticker.h"
#include "host/load_meter.h"
#include "model/run.h"

namespace gpuvane {

struct WatchOptions {
  std::vector<int> gpus;
  Query query;
  bool host_load = false;
  Duration host_load_period = 0s;  // frames within this time of a reading repeat it
  std::optional<JobOptions> job;   // the job whose processes go into the frames
  // For an engine that has been in use before: the first frame repeats no earlier read and has no earlier Xid errors.
  bool starts_afresh = false;
  std::shared_ptr<MarkQueue> marks;     // may be null; its marks go into the frames, each with a reading of the energy
  bool reads_final_energy = false;      // also reads the energy when the watch ends, as it does after any mark
  Duration period = 1s;                 // at least 1 ms
  std::optional<Duration> early_frame;  // one more frame is taken this long after the first, before the first tick
  std::optional<Duration> length;       // the watch ends after this long; a tick exactly at the end is taken

  // The history keeps frames for this long, and at most this many.
  Duration keep = 0s;
  std::size_t most_frames = 10'000;

  // Both run on the watch's thread. `on_frame` ends the watch by returning false, and no sample is taken while it runs.
  // `on_end` runs last, however the watch ended.
  std::function<bool(const Frame&)> on_frame;
  std::function<void()> on_end;
  // Runs on the watch's thread, with a sentence for the user, the first time that a slow driver lowers the rate.
  std::function<void(std::string_view)> on_slow_driver;
};

// Samples on its own thread, at its own period, until it is destroyed or ends. The engine must outlive it.
//
// After the first frame, a tick that runs out of memory counts as missed. Any other exception on the thread, even from
// `on_frame`, ends the watch, and result() reports it.
class Watch {
 public:
  // Fails if the thread cannot be started.
  static Result<std::unique_ptr<Watch>> start(Engine& engine, WatchOptions options);

  // For a watch that is a member or a local. Where start() would fail, this throws std::runtime_error to its caller.
  Watch(Engine& engine, WatchOptions options);

  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch() { join(); }

  const History& history() const { return history_; }

  // Waits until `on_frame` has had the first frame, the watch has ended, or `stop` is requested. Returns whether there
  // is a frame and the watch has not failed.
  bool wait_for_first_frame(const std::stop_token& stop = {});

  // The same wait, with the reason if there is no frame.
  Result<> require_first_frame(const std::stop_token& stop = {});

  // The time between frames while a slow driver lengthens it, and otherwise 0. Thread-safe.
  Duration slowed_period() const { return slowed_period_; }

  // Returns promptly, even while a device hangs. No callback runs afterwards.
  RunEnd stop();

  // An error once an exception has ended the watch. Thread-safe.
  Result<> result() const;

 private:
  struct WithoutThread {};

  Watch(Engine& engine, WatchOptions options, WithoutThread /*tag*/);

  Result<> start_sampling(Engine& engine);
  void join();
  void run_and_finish();
  void fail(Error error);
  void run(const std::stop_token& stop);
  bool publish(Frame frame, SteadyTime began);
  void end_first_round();
  bool sleep_until(SteadyTime time, const std::stop_token& stop);
  void slow_down(Ticker& ticker, SteadyTime began);
  void read_energy();

  const Clock& clock_;
  WatchOptions options_;
  Sampler sampler_;
  Sampler energy_sampler_;
  std::vector<EnergyReading> energy_readings_;  // since the last frame
  SteadyTime next_energy_reading_;
  bool has_had_mark_ = false;
  BackOff back_off_;
  std::atomic<Duration> slowed_period_{};
  History history_;
  Condition sleep_;  // guards the next one
  bool has_new_mark_ = false;
  mutable Condition progress_;  // guards the next two
  bool is_past_first_round_ = false;
  Result<> result_;
  LoadMeter load_;
  std::optional<JobWatch> job_;
  std::optional<SteadyTime> start_;  // the time of the first frame
  RunEnd end_;
  std::stop_source stop_;
  std::thread thread_;
};

}  // namespace gpuvane
