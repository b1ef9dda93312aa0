#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "analysis/sample_position.h"
#include "analysis/usage/holdings.h"
#include "base/file.h"

namespace gpuvane::history {

inline constexpr Duration kLongestThinnedStep = 5min;

// Passes on only some of the frames of one unbroken run. None is changed or made up.
//
// A sample stands for the time since the one before it (analysis/usage/usage_tally.h). So if a frame says the same as
// the next about who holds what and who is idle, the next can stand for both, and every user's hours and energy stay
// exactly what they were. A frame is also kept for an Xid error, a peak of memory, or a change in a card's state.
//
// The steps grow only as fast as no Timeline takes them for gaps, wherever it starts to read. And the last frames are
// all kept, so that a Timeline is back at the true interval and sees a short gap after the file.
class Thinner final : public FrameSink {
 public:
  explicit Thinner(FrameSink& sink) : sink_(sink) {}

  void add(const Frame& frame) override;
  void finish();

 private:
  struct Waiting {
    Frame frame;
    std::vector<std::vector<Holding>> holdings;  // for each of its GPUs
  };

  bool is_needed(const Waiting& candidate, const Waiting& next);
  bool has_peak(const Waiting& candidate, const Waiting& next, std::size_t gpu);
  void keep(const Frame& frame);

  FrameSink& sink_;
  HoldingFinder finder_;
  std::deque<Waiting> waiting_;
  std::optional<Frame> last_kept_;
  Duration least_usual_step_{};  // no Timeline that reads the kept frames has a shorter one
  // By the index of the GPU: the highest memory that was kept since its holders changed, of it and of each of them.
  std::map<int, std::map<std::optional<std::string>, double>> peaks_mib_;
};

// The bytes of a thinned copy of a recording. Fails if it is damaged or has a gap, which thinning could hide.
Result<std::string> thin_recording(const ByteSource& source);

}  // namespace gpuvane::history
