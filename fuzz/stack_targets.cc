#include <array>

#include "support/saved_memory.h"
#include "target.h"

namespace gpuvane::fuzz {
namespace {

// The input is the whole memory of a process. tests/stacks/decoder_test.cc makes the seeds.
void fuzz_python_memory(std::string_view input) {
  for (const bool is_endless : {false, true}) {
    const SavedMemory memory(input, is_endless);
    const auto stack = stack_in(memory);
    require(memory.was_cheap());
    if (!succeeded(stack)) continue;
    require(stack->size() <= kMostStackFrames);
    for (const StackFrame& frame : *stack) {
      require_printable(frame.file);
      require_printable(frame.function);
      require(frame.line >= 0);
    }
  }
}

constexpr auto kStackTargets = std::to_array<Target>({{"python_memory", fuzz_python_memory}});

}  // namespace

std::span<const Target> stack_targets() { return kStackTargets; }

}  // namespace gpuvane::fuzz
