#include "report/stack_json.h"

namespace gpuvane {

void write_line_members(JsonWriter& json, const StackFrame& frame) {
  json.string("file", frame.file);
  json.integer("line", frame.line);
  json.string("function", frame.function);
}

void write_stacks(JsonWriter& json, std::span<const ProcessStack> stacks) {
  json.objects("stacks", stacks, [&](const ProcessStack& stack) {
    json.integer("pid", stack.pid);
    json.number("rank", stack.rank);
    json.objects("frames", stack.frames, [&](const StackFrame& frame) { write_line_members(json, frame); });
  });
}

}  // namespace gpuvane
