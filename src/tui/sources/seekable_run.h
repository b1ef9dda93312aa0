#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "model/run.h"
#include "recording/compressed_frames.h"
#include "tui/model/model.h"

namespace gpuvane::tui {

// A stored run that can be wound to any frame, both ways. At each, the model is what it would have been live.
class SeekableRun {
 public:
  // Streams a run into the sink, and says how it began and ended.
  using Reader = std::function<Result<std::pair<RunStart, RunEnd>>(FrameSink& sink)>;

  // Stands at the first frame.
  static Result<std::unique_ptr<SeekableRun>> load(const Reader& read);

  void wind_to(std::uint64_t frame);

  const Model& model() const { return model_; }
  const RunStart& start() const { return start_; }
  Duration period() const { return period_; }

  std::uint64_t frame() const { return model_.frames() - 1; }
  std::uint64_t last_frame() const { return positions_.size() - 1; }
  Duration position_of(std::uint64_t frame) const { return positions_.at(frame); }
  // The last frame that is not later, or the first.
  std::uint64_t frame_at(Duration position) const;

  // The frames at which a finding arises, ascending.
  std::span<const std::uint64_t> landmarks() const { return landmarks_; }

  // Those of this frame: the live ones, and then those that took the whole run to see.
  std::vector<Finding> findings() const;

 private:
  class Loader;

  SeekableRun();

  void survey();
  void advance();

  CompressedFrameBuffer tape_;
  RunStart start_;
  bool has_times_ = true;
  Duration period_ = 1s;
  std::vector<Duration> positions_;
  std::vector<std::uint64_t> landmarks_;
  std::vector<Finding> hindsight_;

  Model model_{period_};
  std::vector<Model> checkpoints_;  // spread over the run
  std::optional<Model> nearby_;     // from a little before the last place wound back to
  std::vector<Frame> unpacked_;
  std::uint64_t first_unpacked_ = 0;
};

}  // namespace gpuvane::tui
