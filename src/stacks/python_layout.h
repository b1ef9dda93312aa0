#pragma once

#include <cstdint>

#include "base/error.h"
#include "stacks/memory.h"

namespace gpuvane {

inline constexpr int kOldestPython = 9;  // minor versions of CPython 3
inline constexpr int kNewestPython = 14;

// Where a 64-bit CPython keeps what a stack is made from, in bytes from the start of each structure.
// tests/stacks/print_layout.c has CPython's own name for each.
struct PythonLayout {
  int minor_version = 0;

  std::uint32_t runtime_interpreters = 0;
  std::uint32_t interpreter_next = 0;
  std::uint32_t interpreter_threads = 0;
  std::uint32_t thread_next = 8;
  std::uint32_t thread_frame = 0;
  std::uint32_t c_frame_current = 0;  // only in 3.11 and 3.12, where `thread_frame` leads to a "C frame"

  std::uint32_t frame_previous = 0;
  std::uint32_t frame_code = 0;
  std::uint32_t frame_instruction = 0;
  std::uint32_t frame_state = 0;  // whether it runs; from 3.11 on, who owns it

  std::uint32_t code_file = 0;
  std::uint32_t code_name = 0;
  std::uint32_t code_lines = 0;
  std::uint32_t code_first_line = 0;
  std::uint32_t code_instructions = 0;  // from 3.11 on

  // In a free-threaded 3.14, each thread but the first runs its own copy of the instructions. Otherwise these are 0.
  std::uint32_t frame_copy = 0;
  std::uint32_t code_copies = 0;

  std::uint32_t object_type = 8;
  std::uint32_t bytes_size = 16;
  std::uint32_t bytes_data = 32;
  std::uint32_t text_length = 16;
  std::uint32_t text_state = 32;
  std::uint32_t text_kind_bit = 2;  // counts bits of the state
  std::uint32_t text_ascii_data = 48;
  std::uint32_t text_wide_data = 72;
};

// From 3.13 on, the layout is read from the table that CPython publishes at the start of `_PyRuntime`.
Result<PythonLayout> find_layout(int minor_version, const Memory& memory, Address runtime);

}  // namespace gpuvane
