#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <vector>

#include "analysis/findings/finding.h"

namespace gpuvane {

// Counts how often each line of the user's code was the innermost in some stacks, in bounded memory.
class LineTally {
 public:
  void add(const Stack& stack) {
    ++stacks_;
    const StackFrame* frame = find_user_frame(stack);
    if (frame == nullptr) return;
    // A comprehension or a lambda is a frame of its own, often on the line of the function that has it.
    const auto is_same_line = [&](const StackFrame& outer) {
      return outer.line == frame->line && outer.file == frame->file;
    };
    while (frame != &stack.back() && is_same_line(*(frame + 1))) ++frame;
    add_line(*frame, 1);
  }

  LineTally& operator+=(const LineTally& other) {
    stacks_ += other.stacks_;
    for (const auto& [frame, count] : other.counts_) add_line(frame, count);
    return *this;
  }

  double stacks() const { return stacks_; }

  // The largest share first.
  std::vector<LineShare> lines() const {
    std::vector<LineShare> lines;
    lines.reserve(counts_.size());
    for (const auto& [frame, count] : counts_) lines.push_back({frame, count / stacks_});
    std::ranges::stable_sort(lines, std::greater(), &LineShare::share);
    return lines;
  }

 private:
  static constexpr std::size_t kMostLines = 128;

  // When the tally is full, the rarest line makes way, so that a line which turns hot late still gets in.
  void add_line(const StackFrame& frame, double count) {
    if (counts_.size() == kMostLines && !counts_.contains(frame))
      counts_.erase(std::ranges::min_element(counts_, {}, [](const auto& entry) { return entry.second; }));
    counts_[frame] += count;
  }

  std::map<StackFrame, double> counts_;
  double stacks_ = 0;
};

}  // namespace gpuvane
