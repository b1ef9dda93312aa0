#pragma once

#include <cstdint>
#include <string>

#include "base/time.h"

namespace gpuvane {

// A bar on stderr for reading a file, shown only on a terminal and only once the reading has taken a while.
class ProgressBar {
 public:
  // `total_bytes` is 0 for a pipe.
  ProgressBar(std::string label, std::uint64_t total_bytes);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void advance(std::uint64_t bytes);

 private:
  std::string label_;
  std::uint64_t total_bytes_;
  std::uint64_t done_bytes_ = 0;
  SteadyTime next_drawing_;
  bool is_drawn_ = false;
};

}  // namespace gpuvane
