#pragma once

#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "engine/engine.h"

namespace gpuvane {

// Takes frames of some GPUs on demand. All devices are asked at once, and an unresponsive one is not waited for.
class Sampler {
 public:
  // Indices that the engine lacks are ignored. The engine must outlive the sampler.
  Sampler(Engine& engine, std::span<const int> gpus, const Query& query);

  // `period` is the time to the next frame. If the driver is slow for all the devices, the frame is late. A device that
  // is much slower than the rest is left behind, and its answer goes into a later frame. The frame has no `elapsed`.
  Frame sample(Duration period, const std::stop_token& stop = {});

  // Takes a frame of the devices that answer in this time, however slow the driver is.
  Frame sample_within(Duration longest);

  // Takes a frame, and waits for every device whose calls keep returning.
  Frame sample_patiently(const std::stop_token& stop = {});

  // Like sample_patiently(), for an engine that has been in use before. The frame repeats no value or list of processes
  // from an earlier read, and leaves out the Xid errors that have arrived since that read.
  Frame sample_afresh(const std::stop_token& stop = {});

  // Makes the next frame read every field again, instead of repeating recent values.
  void refresh();

  // How long it took until the last answer that is in the latest frame had come.
  Duration answering_time() const { return answering_time_; }

 private:
  struct Patience {
    // Once a device has answered, how long the next one is waited for. If this is empty, there is no limit.
    std::optional<Duration> for_next;
    Duration when_lagging;  // the same for a device that missed the last frame
    Duration sharing;       // how long the devices share one thread, before those still waiting get one each
    std::optional<Duration> in_all;
  };

  static constexpr Patience kPatient{std::nullopt, kLongestCall, kShortestSharing};

  struct Source {
    DeviceChannel* channel;
    DeviceChannel::Cursor cursor;
    Worker::RequestNumber request = 0;
    std::optional<SteadyTime> answered;
    bool was_lagging = false;
  };

  Frame take_frame(const Query& query, const Patience& patience, const std::stop_token& stop);
  void wait_for_answers(const Patience& patience, SteadyTime began, const std::stop_token& stop);
  SteadyTime give_up_time(const Source& awaited, const Patience& patience, SteadyTime began) const;
  void notice_answers();

  Engine& engine_;
  Query query_;
  std::vector<Source> sources_;
  Duration answering_time_{};
};

}  // namespace gpuvane
