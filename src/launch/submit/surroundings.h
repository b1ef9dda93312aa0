#pragma once

// What a command inherits from the shell that starts it. None of this is ever written to disk.

#include <cstdint>
#include <string>
#include <vector>

#include "base/error.h"
#include "process/message.h"

namespace gpuvane {

struct Surroundings {
  std::string directory;
  unsigned umask = 0;
  std::vector<std::uint64_t> limits;   // the soft ones, by the number of their resource
  std::vector<std::string> variables;  // NAME=VALUE

  static Result<Surroundings> of_this_process();

  // As the last fields of a message.
  void append_to(Message& message) const;
  static Surroundings from(const Message& message, std::size_t first_field);

  // Makes them this process's own. If the directory cannot be entered, the rest has still been done.
  Result<> enter() const;
};

// A hash of what a process inherits and cannot hand to another: its namespaces, groups, niceness, cores, hard limits
// and Slurm allocation, and the program that it runs. Jobs that differ in these are held by separate queue processes.
std::uint32_t hash_of_fixed_surroundings();

}  // namespace gpuvane
