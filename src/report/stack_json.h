#pragma once

// Lines of Python and whole stacks, in the one form that all JSON gives them.

#include <span>

#include "model/stack.h"
#include "text/json_writer.h"

namespace gpuvane {

// "file", "line" and "function".
void write_line_members(JsonWriter& json, const StackFrame& frame);

// "stacks", with the "pid", "rank" and "frames" of each.
void write_stacks(JsonWriter& json, std::span<const ProcessStack> stacks);

}  // namespace gpuvane
