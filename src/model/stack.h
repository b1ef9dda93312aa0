#pragma once

// Python stacks. They hold places in the code, and never the values of variables.

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace gpuvane {

// A deeper stack keeps only this many of its innermost frames.
inline constexpr std::size_t kMostStackFrames = 256;

// A line of Python. The texts have been through printable().
struct StackFrame {
  std::string file;  // as Python names it, which is often an absolute path
  int line = 0;
  std::string function;

  friend auto operator<=>(const StackFrame&, const StackFrame&) = default;
};

// The frames of one thread, innermost first.
using Stack = std::vector<StackFrame>;

// The stack of a process's main thread.
struct ProcessStack {
  int pid = 0;
  std::optional<int> rank;
  Stack frames;
};

// Processes that have the same stack.
struct StackGroup {
  Stack frames;
  std::vector<const ProcessStack*> members;  // in the order given
};

// The smallest group comes first, as the odd one out is the one to look at.
std::vector<StackGroup> group_equal_stacks(std::span<const ProcessStack> stacks);

// Returns the innermost frame that is neither in Python's own library nor in an installed package, or null.
const StackFrame* find_user_frame(const Stack& stack);

// "train.py:88 in step"
std::string describe_frame(const StackFrame& frame);

}  // namespace gpuvane
