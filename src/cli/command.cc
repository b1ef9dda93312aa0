#include "cli/command.h"

#include "base/units.h"

namespace gpuvane {

Result<bool> parse_switch(std::string_view text) {
  const std::string word = lower_case(text);
  if (word == "true" || word == "t" || word == "1") return true;
  if (word == "false" || word == "f" || word == "0") return false;
  return bad_input("'{}' is neither true nor false", printable(text));
}

Result<std::uint64_t> parse_sample_count(std::string_view text) {
  const auto count = parse_integer<std::uint64_t>(text);
  if (!count || *count == 0) return bad_input("'{}' is not a number of samples; write 1 or more", printable(text));
  return *count;
}

std::vector<Command> all_commands() {
  std::vector commands{status_command(), top_command(),    monitor_command(), mark_command(),
                       stop_command(),   report_command(), compare_command(), stacks_command()};
  std::ranges::move(launch_commands(), std::back_inserter(commands));
  for (const auto declare : {history_command, usage_command, export_command, smi_command, intel_gpu_top_command,
                             doctor_command, fields_command, manual_command, completion_command, complete_command,
                             monitor_job_command, driver_command, send_status_command}) {
    commands.push_back(declare());
  }
  return commands;
}

}  // namespace gpuvane
