#pragma once

// The jobs of a sweep. They are worked out on demand, so that a million cost no more than ten.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "launch/sweep/plan/values.h"
#include "process/command.h"
#include "process/placeholders.h"

namespace gpuvane {

// Jobs are numbered from 1.
using JobNumber = std::size_t;

struct Parameter {
  std::string name;
  std::vector<std::string> values;

  friend bool operator==(const Parameter&, const Parameter&) = default;
};

// These take "lr=1e-3,1e-4". The first gives the name and the text of the values.
Result<std::pair<std::string_view, std::string_view>> split_parameter(std::string_view text);
Result<Parameter> parse_parameter(std::string_view text);

// Leaves out blank lines and comments.
Result<std::vector<std::string>> parse_shell_lines(std::string_view text);

// The jobs that a later run of the sweep has added (widening.h).
struct PlanAddition {
  // The grid that was given then, with its parameters in the plan's order.
  std::vector<Parameter> parameters;
  std::vector<std::string> shell_lines;

  std::vector<std::uint32_t> positions;  // of the grid's combinations that were new, counted from 0
  JobNumber first_job = 0;

  friend bool operator==(const PlanAddition&, const PlanAddition&) = default;
};

// The jobs are each shell line, or else the one command, with every combination of the parameters. The last parameter
// varies fastest. The jobs of the additions follow those.
struct Plan {
  std::vector<Parameter> parameters;
  std::vector<std::string> command;
  std::vector<std::string> shell_lines;
  std::vector<PlanAddition> additions;

  // The other functions may be called only on a plan that passes this check.
  Result<> check() const;

  std::size_t size() const;
  std::vector<std::string_view> values_of(JobNumber job) const;
  std::string_view shell_line_of(JobNumber job) const;  // with its placeholders; empty if the sweep has a command

  // What to run for a job. `extra` has the values of the placeholders other than the parameters, {job} and
  // {port}. That one is left for the keeper to fill in (keeper/port.h).
  CommandSpec command_of(JobNumber job, Placeholders extra) const;

  // The same command for people to read: a shell line has the values in it, where the real one refers to variables.
  std::vector<std::string> shown_arguments_of(JobNumber job, Placeholders extra) const;

  // The command as one line for people to read, with {gpu} and the like still in it.
  std::string line_of(JobNumber job) const;

  std::vector<std::string> unused_parameters() const;

  friend bool operator==(const Plan&, const Plan&) = default;
};

}  // namespace gpuvane
