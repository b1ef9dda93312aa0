#pragma once

// Follows the main thread's frames while the interpreter goes on running. One pass can mix two moments, so only what
// several passes have in common is believed.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "stacks/interpreter.h"

namespace gpuvane {

struct Call {
  Address code = 0;
  std::int64_t offset = 0;  // of the current instruction, in bytes

  friend auto operator<=>(const Call&, const Call&) = default;
};

// Outermost first.
using CallChain = std::vector<Call>;

// Returns the address of the main thread's state, 0 if Python has not started or has ended, or nothing on a bad read.
std::optional<Address> find_main_thread(const Memory& memory, const Interpreter& python);

// Makes one pass.
std::optional<CallChain> follow_calls(const Memory& memory, const PythonLayout& layout, Address thread);

// Counts the outer calls that are the same in both. The last of those may have moved on to another instruction.
std::size_t count_common_calls(const CallChain& one, const CallChain& other);

// Makes passes until they agree. If the innermost calls come and go faster than that, the result ends at the last call
// that stayed. Gives nothing if none did.
std::optional<CallChain> find_steady_calls(const Memory& memory, const PythonLayout& layout, Address thread);

}  // namespace gpuvane
