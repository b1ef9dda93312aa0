#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "model/frame.h"

namespace gpuvane {

// The recent frames of a watch, bounded by age and by number. The newest is always kept. Thread-safe.
class History {
 public:
  using Cursor = std::uint64_t;  // the number of frames that a reader has passed; it starts at 0

  History(Duration keep, std::size_t most_frames) : keep_(keep), most_frames_(most_frames) {}

  // The frame must have its `elapsed`.
  void add(std::shared_ptr<const Frame> frame);

  // Null before the first frame.
  std::shared_ptr<const Frame> latest() const;

  // Returns the kept frames that `cursor` has not passed, oldest first, and moves the cursor past them.
  std::vector<std::shared_ptr<const Frame>> since(Cursor& cursor) const;

 private:
  Duration keep_;
  std::size_t most_frames_;

  mutable std::mutex mutex_;
  std::deque<std::shared_ptr<const Frame>> frames_;
  Cursor added_ = 0;
};

}  // namespace gpuvane
