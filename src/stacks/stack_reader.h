#pragma once

// Reads the Python stacks of other processes from their memory, without stopping them and without running code in them.
//
// python_images.h finds the files that may hold a CPython, and interpreter.h finds it there, with its version's
// python_layout.h. call_chain.h follows the main thread's frames until its passes agree, and stack_decoder.h turns them
// into files, lines and functions. All but the first of these see only a Memory, which a test can save and damage.

#include <map>
#include <memory>

#include "base/error.h"
#include "model/stack.h"
#include "stacks/memory_opener.h"

namespace gpuvane {

// Keeps a descriptor and a few KiB for each Python process. Use it from one thread. A read blocks for as long as the
// kernel holds the lock on the process's memory map, as a stuck driver may.
class StackReader {
 public:
  // Unless it `keeps_files_open`, it holds a descriptor only during a read.
  explicit StackReader(MemoryOpener open_memory, bool keeps_files_open = true);
  StackReader(StackReader&&) noexcept;
  StackReader& operator=(StackReader&&) noexcept;
  ~StackReader();

  // The stack is empty if the process is not Python, or if its main thread runs no Python code. An error's message is
  // the reason alone, such as "it has ended". A process that cannot be read is tried again ever less often.
  Result<Stack> main_thread(int pid);

  // Frees what is kept for a process that has ended.
  void forget(int pid);

 private:
  struct Process;

  void attach(int pid, Process& process);
  void make_room();

  MemoryOpener open_memory_;
  bool keeps_files_open_;
  std::map<int, std::unique_ptr<Process>> processes_;
};

}  // namespace gpuvane
