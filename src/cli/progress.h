#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/time.h"

namespace gpuvane {

// A line on stderr that is redrawn in place, and erased at the end. It is shown only on a terminal.
class ProgressLine {
 public:
  explicit ProgressLine(bool is_wanted = true);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { draw(""); }

  // "[#####               ]"
  static std::string bar(std::uint64_t done, std::uint64_t total);

  bool is_shown() const { return is_shown_; }

  // Takes printable text, and cuts it to the terminal's width.
  void draw(std::string_view text);

 private:
  bool is_shown_;
  std::string drawn_;
};

// A bar on stderr for reading a file, shown only on a terminal and only once the reading has taken a while.
class ProgressBar {
 public:
  // `total_bytes` is 0 for a pipe.
  ProgressBar(std::string label, std::uint64_t total_bytes);

  void advance(std::uint64_t bytes);

 private:
  std::string label_;
  std::uint64_t total_bytes_;
  std::uint64_t done_bytes_ = 0;
  SteadyTime next_drawing_;
  ProgressLine line_;
};

}  // namespace gpuvane
