#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "analysis/sample_position.h"
#include "report/report_writer.h"
#include "report/trace/trace_events.h"

namespace gpuvane {

// A run as a trace: a "process" for each GPU and one for the host, with counters for the gauges and slices for phases
// and findings. Times are those of the wall clock, where the run has one.
class TraceWriter final : public ReportWriter {
 public:
  explicit TraceWriter(std::string& out) : events_(out) {}

  void add(const Frame& frame) override;
  void finish(const Summary& summary) override;

 private:
  // A viewer shows a counter's value until the next one comes. Therefore only changes are written, and each stretch in
  // which the value was unknown is covered by a slice, so that the old value does not mislead.
  struct CounterTrack {
    double value = 0;
    Duration written_at{};
    Duration read_at{};
    std::uint64_t read_in_sample = 0;
  };

  struct OpenPhase {
    std::string name;
    Duration start;
  };

  Duration time_of(const SamplePosition& moment) const;
  void count(int pid, Field field, Value value);
  void catch_up(int pid, Field field, const CounterTrack& counter, std::optional<Duration> unknown_until);
  void begin_phase(const Mark& mark);
  void end_phase(Duration at);

  TraceEvents events_;
  Timeline timeline_;
  Duration now_{};
  Duration clock_lead_{};                                   // the wall clock minus `elapsed`, to place what has no date
  std::map<std::pair<int, Field>, CounterTrack> counters_;  // by pid and field
  std::set<int> named_;
  std::optional<OpenPhase> phase_;
};

}  // namespace gpuvane
