#pragma once

#include <optional>
#include <span>

#include "base/error.h"
#include "stacks/memory.h"
#include "stacks/python_layout.h"

namespace gpuvane {

// The CPython in a process.
struct Interpreter {
  PythonLayout layout;
  Address runtime = 0;    // `_PyRuntime`
  Address code_type = 0;  // `PyCode_Type`
};

// Looks in the ELF images that start at these addresses, of which the program must be the first. Gives nothing if none
// is a CPython, and fails for a version that cannot be read.
Result<std::optional<Interpreter>> find_interpreter(const Memory& memory, std::span<const Address> images);

}  // namespace gpuvane
