#pragma once
// Reads back what gpuvane's exporter, or dcgm-exporter, has put into a Prometheus server.
//
// api.h speaks the server's query API over any transport, and curl.h is the transport that the program uses. This file
// decides what to ask, and fleet_builder.h turns the series that come back into a frame for each host.

#include <optional>
#include <string>
#include <vector>

#include "importers/prometheus/api.h"
#include "importers/runs/run_filter.h"
#include "model/fleet.h"
#include "model/gpu_selection.h"

namespace gpuvane::prometheus {

struct MetricSelection {
  std::string match;  // PromQL's label matchers, without braces; may be empty
  GpuSelection gpus;  // on each host
  FieldSet fields;
  bool users = false;  // each user that `export --per-user` names becomes one process, with pid 0
};

// The GPUs as they are now. Those whose exporter went down within the last hour are `unresponsive`. It is an error if
// there are none.
Result<Fleet> read_fleet(const ApiServer& server, const MetricSelection& selection);

struct TimeRange {
  WallTime from;
  WallTime to;
  std::optional<Duration> step;  // by default, the time between scrapes

  // The range that --from and --to mean. There is no run to count from, so a duration means that long before `now`.
  static Result<TimeRange> of(const RunSelection& chosen, WallTime now, std::optional<Duration> step);
};

// The GPUs during a range of the past. This asks the server which hosts had any, and fails if none did. Each reading of
// the result then fetches the samples page by page, in bounded memory. The server must outlive the result.
Result<RunSource> open_past_run(const ApiServer& server, MetricSelection selection, TimeRange range);

}  // namespace gpuvane::prometheus
