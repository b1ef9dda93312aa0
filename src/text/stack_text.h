#pragma once

#include <span>
#include <string>

#include "model/stack.h"

namespace gpuvane {

// "/home/ml/train.py:88 in step": with the whole path, which is what an editor needs.
std::string locate_frame(const StackFrame& frame);

// Names the processes that share a stack: "Rank 3 (pid 4242)", "Ranks 0-2, 4", or "Pids 17, 18" if any has no rank.
std::string name_members(const StackGroup& group);

// Lines with every frame of the stacks, innermost first. Equal stacks are given once, and so is a call that recurses.
std::string format_folded_stacks(std::span<const ProcessStack> stacks);

}  // namespace gpuvane
