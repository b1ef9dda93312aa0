#pragma once

#include <array>
#include <cstddef>
#include <optional>

#include "model/frame.h"

namespace gpuvane {

// Makes one run of one host's files. Each file counts `elapsed` from its own start, and this makes it carry on from the
// file before. The time between two files is the real one if both have dates, and otherwise one sampling interval.
class FileJoiner final : public FrameSink {
 public:
  // `interval` serves until the frames themselves have shown one.
  FileJoiner(FrameSink& sink, std::optional<Duration> interval) : sink_(sink), interval_(interval) {}

  void add(const Frame& frame) override;
  // Call after each file. Returns whether the file had any frame.
  bool end_file();
  // Whether the latest file with frames began before the one before it had ended.
  bool went_back_in_time() const { return went_back_; }

 private:
  Duration time_before(const Frame& first_of_file) const;
  Duration usual_step() const;

  FrameSink& sink_;
  std::optional<Duration> interval_;
  bool is_within_file_ = false;
  bool went_back_ = false;
  Duration offset_{};                     // what is added to the present file's `elapsed`
  std::optional<Duration> last_elapsed_;  // with the offset; nothing before the first frame
  std::optional<WallTime> last_time_;
  std::array<Duration, 9> recent_steps_{};  // a ring of the times between consecutive frames of one file
  std::size_t steps_ = 0;
  Frame shifted_;  // kept so that its memory is reused
};

}  // namespace gpuvane
