#pragma once

// Reads back what gpuvane's exporter, or dcgm-exporter, has put into a Prometheus server.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "importers/prometheus/api.h"
#include "model/fleet.h"
#include "model/gpu_selection.h"

namespace gpuvane::prometheus {

struct Selection {
  std::string match;  // PromQL's label matchers, without braces; may be empty
  GpuSelection gpus;  // on each host
  FieldSet fields;
};

// The GPUs as they are now. Those whose exporter went down within the hour are `unresponsive`. None is an error.
Result<Fleet> read_fleet(const Server& server, const Selection& selection);

struct Stretch {
  WallTime from;
  WallTime to;
  std::optional<Duration> step;  // by default, the time between scrapes
};

// A stretch of the past, which can be played any number of times.
class History {
 public:
  // Finds out which GPUs it has. None is an error. The server must outlive it.
  static Result<History> open(const Server& server, Selection selection, Stretch stretch);

  const std::vector<std::string>& hosts() const { return hosts_; }

  // Streams each host's frames to its sink, in bounded memory. The sinks are like hosts(), and may be null.
  Result<> play(std::span<FrameSink* const> sinks, const std::function<bool()>& should_stop = {}) const;

 private:
  History(const Server& server, Selection selection, const Stretch& stretch)
      : server_(server), selection_(std::move(selection)), stretch_(stretch) {}

  const Server& server_;
  Selection selection_;
  Stretch stretch_;
  long steps_per_page_ = 1;
  std::vector<std::string> hosts_;  // sorted
};

}  // namespace gpuvane::prometheus
