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

// A stored run in which one can go to any frame, forwards or backwards. At each frame the model is what it would have
// been live. The frames are kept compressed; going back restores an earlier copy of the model and adds frames from
// there.
class SeekableRun {
 public:
  // Streams a run into the sink, and says how it began and ended.
  using Reader = std::function<Result<std::pair<RunStart, RunEnd>>(FrameSink& sink)>;

  // The result is positioned at the first frame.
  static Result<std::unique_ptr<SeekableRun>> load(const Reader& read);

  void seek_to(std::uint64_t frame);

  const Model& model() const { return model_; }
  const RunStart& start() const { return start_; }
  Duration period() const { return period_; }

  std::uint64_t frame() const { return model_.frames() - 1; }
  std::uint64_t last_frame() const { return positions_.size() - 1; }
  Duration position_of(std::uint64_t frame) const { return positions_.at(frame); }
  // The last frame at or before the position, or the first frame if there is none.
  std::uint64_t frame_at(Duration position) const;

  // The frames at which a finding arises, ascending.
  std::span<const std::uint64_t> finding_frames() const { return finding_frames_; }

  // The findings at the present frame, including those that only the summary of the whole run has.
  std::vector<Finding> findings() const;

 private:
  class Loader;

  SeekableRun();

  void build_index();
  void advance();

  CompressedFrameBuffer frames_;
  RunStart start_;
  bool has_times_ = true;
  Duration period_ = 1s;
  std::vector<Duration> positions_;
  std::vector<std::uint64_t> finding_frames_;
  std::vector<Finding> summary_findings_;

  Model model_{period_};
  std::vector<Model> checkpoints_;  // copies of the model, spread evenly over the run
  std::optional<Model> nearby_;     // a copy from shortly before the last frame gone back to, for quick steps back
  std::vector<Frame> unpacked_;
  std::uint64_t first_unpacked_ = 0;
};

}  // namespace gpuvane::tui
