#pragma once

// The program is a table of commands. Each declares its options and operands as data, from which the parser, the help,
// the manual and completion are all made. Its `run` converts the arguments, calls the layers below, and prints. Those
// layers return errors and take callbacks for their messages, so only this one writes to the user.

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "options/options.h"

namespace gpuvane {

// Exit statuses.
inline constexpr int kSuccess = 0;
inline constexpr int kFailure = 1;
inline constexpr int kBadUsage = 2;
inline constexpr int kCheckFailed = 3;
inline constexpr int kTimedOut = 4;

// Parses "true" or "false". Like dcgm-exporter, it also takes 1, t, 0 and f.
Result<bool> parse_switch(std::string_view text);
Result<std::uint64_t> parse_sample_count(std::string_view text);

struct Operands {
  std::string_view name;
  std::string_view help;
  int least = 0;
  int most = 0;
  std::string_view choices;  // what completion offers for the first operand, as in "bash|zsh"
};

inline constexpr int kAnyNumber = 1 << 20;

struct Command {
  std::string_view name;
  std::string_view summary;  // empty for a helper that only gpuvane calls, which reads no configuration
  std::string_view examples;
  std::vector<Option> options;
  Operands operands;
  bool wraps_a_command = false;
  std::string_view shared_section;                 // a configuration table for what the command's own table omits
  std::string_view refusal;                        // if not empty, why it cannot work on this system
  Result<int> (*run)(const Arguments&) = nullptr;  // returns the exit status

  // These three are for a command that stands in for another program. A link to gpuvane named `link_name` runs the
  // command. `respell` rewrites that program's unusual options into ones that our parser takes.
  std::string_view link_name;
  void (*respell)(std::vector<std::string>& words) = nullptr;
  // If this is set, the link hands a call on to the real program, where there is one, unless this gives true and `run`
  // returns no error. So `run` may return an error only before it has written anything.
  bool (*answers_in_full)(const Arguments&) = nullptr;

  bool is_listed() const { return !summary.empty(); }

  const Option* find_option(std::string_view long_name) const {
    const auto found = std::ranges::find(options, long_name, &Option::name);
    return found == options.end() ? nullptr : &*found;
  }

  // Returns the option that `word` names, as in "--gpus" or "-g", if that option takes a value; else null.
  const Option* option_awaiting_value(std::string_view word) const {
    const auto found = std::ranges::find_if(options, [&](const Option& option) {
      return word.starts_with("--") ? word.substr(2) == option.name : word == std::string{'-', option.letter};
    });
    return found == options.end() || found->value.empty() ? nullptr : &*found;
  }
};

// In the order in which the manual lists them. The first one runs if no command is named.
std::vector<Command> all_commands();

Command status_command();
Command top_command();
Command monitor_command();
Command monitor_job_command();
Command driver_command();
Command send_status_command();
Command stop_command();
Command report_command();
Command mark_command();
Command compare_command();
Command stacks_command();
Command history_command();
Command usage_command();
Command export_command();
Command fields_command();
Command doctor_command();
Command smi_command();
Command intel_gpu_top_command();
Command manual_command();
Command completion_command();
Command complete_command();

// run, submit, sweep, bench and those that go with them.
std::vector<Command> launch_commands();

}  // namespace gpuvane
