#pragma once

#include <span>
#include <stop_token>
#include <vector>

#include "engine/engine.h"

namespace gpuvane {

// Takes frames of some GPUs on demand. All devices are asked at once, and none is waited for past its deadline.
class Sampler {
 public:
  // Indices that the engine lacks are ignored. The engine must outlive the sampler.
  Sampler(Engine& engine, std::span<const int> gpus, const Query& query);

  // `period` is the time to the next frame. A device gets that long to answer, though at least 100 ms and at most
  // kLongestWait. One that missed its last deadline gets only half a period, so that it does not delay the next frame.
  // The frame has no `elapsed`.
  Frame sample(Duration period, const std::stop_token& stop = {});

  // Takes a frame, and gives each device kLongestWait to answer.
  Frame sample_patiently(const std::stop_token& stop = {});

  // Like sample_patiently(), for an engine that has been in use before. The frame repeats no value from an earlier
  // read, and leaves out the Xid errors that have arrived since that read.
  Frame sample_afresh(const std::stop_token& stop = {});

  // Makes the next frame read every value again, instead of repeating recent ones.
  void refresh();

 private:
  struct Patience {
    Duration usual;         // how long a device gets to answer
    Duration when_lagging;  // the same, if it missed its last deadline
    Duration sharing;       // how long the devices share one thread, before those still waiting get one each
  };

  struct Source {
    DeviceChannel* channel;
    DeviceChannel::Cursor cursor;
    Worker::RequestNumber request = 0;
    bool lagging = false;
  };

  Frame take_frame(const Patience& patience, const std::stop_token& stop);

  Engine& engine_;
  Query query_;
  std::vector<Source> sources_;
};

}  // namespace gpuvane
