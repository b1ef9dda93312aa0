#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "options/diagnosis_options.h"
#include "process/command.h"

namespace gpuvane {

// The unlisted twin of `gpuvane monitor`. It takes the same options, but ignores the configuration files: the user's
// `[monitor]` table is not meant for launched jobs, and a file that is edited during a sweep must not make them fail.
inline constexpr const char* kMonitorJobCommand = "monitor-job";

// It has these options besides, for a job of a sweep: the sweep's directory, a descriptor to which the monitor writes a
// byte before it ends the job as hung, and the job's number.
inline constexpr std::string_view kSweepOption = "sweep";
inline constexpr std::string_view kHungPipeOption = "hung-pipe";
inline constexpr std::string_view kSweepJobOption = "sweep-job";

// It takes its --notify command from this variable, which other users cannot read, and does not pass that on.
inline constexpr const char* kNotifyVariable = "GPUVANE_JOB_NOTIFY";

// Returns a command that runs `command` under a monitor with these options.
inline CommandSpec under_monitor(CommandSpec command, std::vector<std::string> options,
                                 const DiagnosisOptions& diagnosis) {
  for (std::string& word : diagnosis.words()) options.push_back(std::move(word));
  options.insert(options.begin(), {"gpuvane", kMonitorJobCommand});
  options.emplace_back("--");
  command.arguments.insert(command.arguments.begin(), options.begin(), options.end());
  command.environment[kNotifyVariable] = diagnosis.notify;
  command.program = kOwnProgram;
  return command;
}

// Doubles each %, so that `monitor` and sbatch, for which % starts a pattern, take the path literally.
inline std::string escape_percent(std::string_view path) {
  std::string escaped;
  for (const char c : path) escaped.append(c == '%' ? 2 : 1, c);
  return escaped;
}

}  // namespace gpuvane
