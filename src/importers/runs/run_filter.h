#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "model/gpu_selection.h"
#include "model/run.h"

namespace gpuvane {

// The argument of --from or --to.
struct TimeBound {
  enum class Kind { since_start, date, time_of_day };

  Kind kind = Kind::since_start;
  Duration offset{};  // since the first sample, since 1970, or since local midnight

  // "90", "5m", "10:03:00", "2026-03-01 10:03:00" (local) or "2026-03-01T10:03:00Z"
  static Result<TimeBound> parse(std::string_view text);

  // The time that is meant where there is no run to count from. A duration then means that long before `end`, and a
  // time of day means its last occurrence before `end`.
  WallTime before(WallTime end) const;
};

struct RunSelection {
  GpuSelection gpus;
  std::optional<TimeBound> from;  // both ends are included
  std::optional<TimeBound> to;
};

// Passes on only the selected GPUs and the selected time of one host's run.
class RunFilter final : public FrameSink {
 public:
  RunFilter(RunSelection selection, FrameSink& sink) : selection_(std::move(selection)), sink_(sink) {}

  void add(const Frame& frame) override;

  // Fails if the selection names a GPU or a time that the run lacks. Removes from `start` and `end` whatever describes
  // only the parts that were left out.
  Result<> finish(RunStart& start, RunEnd& end) const;

 private:
  // How long after the bound the frame is, or nothing if the frame lacks the kind of time that the bound needs.
  std::optional<Duration> since(const TimeBound& bound, const Frame& frame) const;

  std::shared_ptr<const ProbeReports> select(const std::shared_ptr<const ProbeReports>& reports) const;

  RunSelection selection_;
  FrameSink& sink_;
  std::optional<WallTime> first_time_;
  Duration length_{};
  std::vector<std::shared_ptr<const Device>> last_seen_{kMaxDevices};
  std::optional<std::string> phase_;  // the phase that is running when the selected time begins
  ProbeReports told_before_;          // problems and errors from before the selected time, which still explain the run
  bool has_passed_any_ = false;
  bool cut_the_end_ = false;
  bool lacks_times_ = false;
  Frame selected_;
};

}  // namespace gpuvane
