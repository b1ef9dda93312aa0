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
  Duration offset{};  // since the first sample, 1970 or local midnight

  // "90", "5m", "10:03:00", "2026-03-01 10:03:00" (local) or "2026-03-01T10:03:00Z"
  static Result<TimeBound> parse(std::string_view text);

  // Where there is no start to count from: a duration is so long before `end`, and a time of day the last such.
  WallTime before(WallTime end) const;
};

struct RunSelection {
  GpuSelection gpus;
  std::optional<TimeBound> from;  // both ends are included
  std::optional<TimeBound> to;
};

// Passes on the selected GPUs and time of a stored run.
class RunFilter final : public FrameSink {
 public:
  RunFilter(RunSelection selection, FrameSink& sink) : selection_(std::move(selection)), sink_(sink) {}

  void add(const Frame& frame) override;

  // Fails if the selection names what the run lacks. Takes out of `start` and `end` what it left behind.
  Result<> finish(RunStart& start, RunEnd& end) const;

 private:
  // How long after the bound the frame is; nothing if it lacks such a time.
  std::optional<Duration> since(const TimeBound& bound, const Frame& frame) const;

  RunSelection selection_;
  FrameSink& sink_;
  std::optional<WallTime> first_time_;
  Duration length_{};
  std::vector<std::shared_ptr<const Device>> last_seen_{kMaxDevices};
  std::optional<std::string> phase_;  // the one running when the selected time begins
  bool has_passed_any_ = false;
  bool cut_the_end_ = false;
  bool lacks_times_ = false;
  Frame selected_;
};

}  // namespace gpuvane
