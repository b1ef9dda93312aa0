#pragma once

// The jobs of a sweep. They are worked out on demand, so that a million cost no more than ten.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "process/command.h"
#include "process/placeholders.h"

namespace gpuvane {

inline constexpr std::size_t kMaxJobs = 1'000'000;

// Jobs are numbered from 1.
using JobNumber = std::size_t;

struct Parameter {
  std::string name;
  std::vector<std::string> values;

  friend bool operator==(const Parameter&, const Parameter&) = default;
};

// "1e-3,1e-4", "0..4", "0..100..25". "\," is a comma within a value.
Result<std::vector<std::string>> parse_values(std::string_view text);

// "lr=1e-3,1e-4"
Result<Parameter> parse_parameter(std::string_view text);

// Leaves out blank lines and comments.
Result<std::vector<std::string>> parse_shell_lines(std::string_view text);

// The jobs are each shell line, or else the one command, with every combination of the parameters. The last parameter
// varies fastest.
struct Plan {
  std::vector<Parameter> parameters;
  std::vector<std::string> command;
  std::vector<std::string> shell_lines;

  // The other functions may be called only on a plan that passes this check.
  Result<> check() const;

  std::size_t size() const;
  std::vector<std::string_view> values_of(JobNumber job) const;

  // What to run for a job. `extra` has the values of the placeholders other than the parameters and {job}.
  CommandSpec command_of(JobNumber job, Placeholders extra) const;

  // The same command for people to read: a shell line has the values in it, where the real one refers to variables.
  std::vector<std::string> shown_arguments_of(JobNumber job, Placeholders extra) const;

  // The command as one line for people to read, with {gpu} and {device} still in it.
  std::string line_of(JobNumber job) const;

  std::vector<std::string> unused_parameters() const;

  friend bool operator==(const Plan&, const Plan&) = default;
};

}  // namespace gpuvane
