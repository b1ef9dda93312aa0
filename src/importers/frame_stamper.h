#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "importers/frame_pipe.h"
#include "importers/log_clock.h"
#include "importers/warnings.h"

namespace gpuvane::importers {

// Gives rounds their times, by a clock for each host, and sends them on as frames. It holds a few back, because a wild
// time, such as one row dated 1970, shows only beside the times that follow it.
class FrameStamper {
 public:
  FrameStamper(FramePipe& pipe, std::optional<Duration> interval, Warnings& warnings)
      : pipe_(pipe), warnings_(warnings), interval_(interval) {}

  // `host` counts from 0. Takes the GPUs, and leaves those of an earlier frame in their place, for their memory.
  void add(std::size_t host, const std::string& name, std::vector<DeviceSample>& gpus,
           const std::optional<Timestamp>& time);
  void finish();

 private:
  struct Round {
    std::size_t host;
    std::optional<Timestamp> time;
    std::vector<DeviceSample> gpus;
  };

  struct HostTimes {
    LogClock clock;
    std::string name;
    std::size_t frames = 0;
    std::optional<Timestamp> last;  // the last time that was believed
    std::optional<Duration> last_step;
  };

  std::vector<DeviceSample> send_oldest();
  // If the time of the oldest round is wild, this gives the neighbour's that replaces it.
  std::optional<Timestamp> replacement_time() const;
  std::string name_sample(const HostTimes& host) const;

  FramePipe& pipe_;
  Warnings& warnings_;
  std::optional<Duration> interval_;
  std::vector<HostTimes> hosts_;
  std::deque<Round> held_;
  bool has_seen_wild_time_ = false;
};

}  // namespace gpuvane::importers
