#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "base/exit_status.h"
#include "cli/checks.h"
#include "cli/console.h"
#include "cli/gpu_access.h"
#include "cli/monitor/events.h"
#include "cli/monitor/outputs.h"
#include "cli/monitor/settings.h"
#include "launch/under_monitor.h"
#include "monitor/detached.h"
#include "monitor/own_recording.h"
#include "monitor/runner.h"
#include "monitor/slurm_step.h"
#include "monitor/wrapped.h"

namespace gpuvane {
namespace {

// A job that hung has failed, even if it exits with 0 when it is told to end. It then has the status of one that
// SIGTERM has killed.
constexpr int kHungJobStatus = status_of_signal(SIGTERM);

// `gpuvane stop` must not give up on a monitor that only waits for its --notify command.
constexpr Duration kLongestWaitWhenDetached = 5s;

// Runs the monitor in this process, prints its samples and summary, makes the checks, and returns the exit status.
Result<int> monitor_and_print(const MonitorSettings& settings, MonitorContext context, MonitorOutputs outputs,
                              MonitorEvents& events, OwnRecording* own_recording = nullptr) {
  const bool has_command = context.command.has_value();
  if (const auto opened = outputs.open_summary_file(); !opened) {
    if (!has_command) return propagate(opened);
    warn(opened.error().message + "; the summary will go to stderr");  // the command runs in any case
  }
  int verdict = kSuccess;
  Mailbox& mailbox = context.mailbox;
  const auto on_summary = [&](const Summary& summary) {
    if (own_recording != nullptr) own_recording->finish(summary.end);
    outputs.finish_samples([&] {
      mailbox.receive(/*wait=*/false);
      return mailbox.stop_requested();
    });
    outputs.print_summary(summary);
    verdict = announce(evaluate_checks(settings.checks, summary));
    events.tell_end(summary);
  };
  const auto on_frame = [&](const Frame& frame) {
    if (own_recording != nullptr) own_recording->add(frame);
    return outputs.print_samples(frame);
  };
  const auto outcome = run_monitor(settings, std::move(context),
                                   {.say = say,
                                    .warn = warn,
                                    .on_frame = on_frame,
                                    .on_critical = [&](const Finding& finding) { events.tell_finding(finding); },
                                    .on_ending_hung = [&] { events.tell_ending_hung(); },
                                    .on_summary = on_summary});
  if (!outcome) return propagate(outcome);
  if (!outputs.result()) return propagate(outputs.result());
  return verdict == kSuccess && outcome->is_recording_incomplete && !has_command ? kFailure : verdict;
}

Result<int> monitor_in_foreground(const MonitorSettings& settings, MonitorEvents& events) {
  auto mailbox = Mailbox::anonymous();
  if (!mailbox) return propagate(mailbox);
  stop_on_usual_signals(*mailbox);
  // CSV and JSONL keep stdout to themselves, so that another program can read it.
  const int summary_stream = settings.format == OutputFormat::text ? STDOUT_FILENO : STDERR_FILENO;
  return monitor_and_print(settings, {.mailbox = *mailbox}, {settings, summary_stream}, events);
}

Result<int> monitor_detached(const MonitorSettings& settings, const std::optional<std::string>& name,
                             MonitorEvents& events) {
  const auto monitor = [&](MonitorContext context, const KeepSummary& keep_summary) {
    const int status = conclude([&] {
      return find_monitor(name).and_then([&](const MonitorEntry& entry) {
        OwnRecording recording(entry, settings);
        return monitor_and_print(settings, std::move(context), {settings, {}, keep_summary}, events, &recording);
      });
    });
    events.finish(kLongestWaitWhenDetached);
    return status;
  };
  const auto report_failure = [](const Error& error) {
    return conclude([&]() -> Result<int> { return tl::unexpected(error); });
  };
  auto status = start_detached(name, {.monitor = monitor, .report_failure = report_failure});
  if (status.value_or(kFailure) == kSuccess) {
    say(fmt::format("monitoring in the background; `gpuvane stop{}` prints the summary", name ? ' ' + *name : ""));
  }
  return status;
}

int report_not_started(const NotStarted& failed) {
  say(failed.message);
  return failed.status;
}

Result<int> monitor_around_command(const MonitorSettings& settings, const std::vector<std::string>& command,
                                   MonitorEvents& events) {
  const auto monitor = [&](MonitorContext context) {
    return conclude([&]() -> Result<int> {
      const auto status = monitor_and_print(settings, std::move(context), {settings, STDERR_FILENO}, events);
      if (!status) warn("monitoring failed, which does not affect the command: " + status.error().message);
      return status.value_or(kFailure);
    });
  };
  const auto ended = run_wrapped(settings, command, {.warn = warn, .monitor = monitor});
  if (!ended) say(ended.error().message);
  events.tell_end(ended ? ended->command_status : ended.error().status);
  events.finish();
  if (!ended) return ended.error().status;
  if (ended->was_ended_as_hung && ended->command_status == kSuccess) return kHungJobStatus;
  if (ended->was_interrupted) pass_on_interrupt(ended->was_group_interrupted);
  if (ended->command_status != kSuccess || settings.checks.empty()) return ended->command_status;
  const int verdict = ended->monitor_status.value_or(kFailure);
  if (verdict == kFailure) return failure("cannot check --fail-on, because monitoring failed");
  return verdict;
}

Result<int> monitor_with(const Arguments& arguments, Notifier::Leftovers leftovers) {
  const std::vector<std::string>& command = arguments.command;
  auto settings = read_monitor_settings(arguments);
  if (!settings) return propagate(settings);
  const auto role = resolve_output_paths(*settings);
  if (!role) return propagate(role);
  if (*role == TaskRole::only_runs_command)
    return command.empty() ? kSuccess : report_not_started(become_command({command}));
  if (const auto checked = check_output_paths(*settings); !checked) return propagate(checked);
  const bool detaches = arguments.flag("detach");
  if (detaches && !command.empty()) return bad_input("--detach takes no command; run it yourself, then `gpuvane stop`");
  if (!detaches && arguments.text("name")) return bad_input("--name names a detached monitor; add --detach");

  MonitorEvents events(arguments, settings->diagnosis.notify, leftovers);
  if (detaches) return monitor_detached(*settings, arguments.text("name"), events);
  if (!command.empty()) return monitor_around_command(*settings, command, events);
  auto status = monitor_in_foreground(*settings, events);
  events.finish();
  return status;
}

Result<int> monitor_main(const Arguments& arguments) { return monitor_with(arguments, Notifier::Leftovers::stay); }

Result<int> monitor_job_main(const Arguments& given) {
  Arguments arguments = given;
  if (const auto notify = environment(kNotifyVariable)) arguments.settings["notify"].value = *notify;
  unsetenv(kNotifyVariable);
  return monitor_with(arguments, Notifier::Leftovers::end);
}

}  // namespace

Command monitor_command() {
  return {.name = "monitor",
          .summary = "Sample the GPUs, or watch a command (after --), then summarize",
          .examples =
              "  gpuvane monitor --gpus 0,2 --interval 0.5\n"
              "  gpuvane monitor -o run.gpv --fail-on memory_leak -- python train.py\n"
              "  gpuvane monitor --end-hung --notify 'mail -s gpuvane $USER' -- torchrun train.py\n"
              "  gpuvane monitor --duration 10m --format csv > gpu.csv\n"
              "  gpuvane monitor --detach; ./bench.sh; gpuvane stop\n",
          .options = with_diagnosis_options(
              {kGpusOption,
               {"interval", "TIME", "The time between samples (default: 1 s)", 'i'},
               {"duration", "TIME", "Stop sampling after this long", 'd'},
               {"count", "N", "Stop sampling after this many samples", 'n'},
               kFieldsOption,
               {"format", "text|csv|jsonl", "The format of the samples (default: text)"},
               {"summary", "FILE", "Write the summary to this file, as JSON if its name ends in .json"},
               {"quiet", "", "Print no samples, only the summary", 'q'},
               {"output", "FILE", "Record the run in this file, for `report` and `compare`; %h becomes the host's name",
                'o'},
               {"force", "", "Overwrite the recording if it exists"},
               kFailOnOption,
               {"detach", "", "Go on in the background until `gpuvane stop`"},
               {"name", "NAME", "Name the detached monitor, so that several can run at once"},
               kReleaseOption}),
          .wraps_a_command = true,
          .run = monitor_main};
}

// It has no summary, so it is unlisted and reads no configuration. Its options have no help, so that they are never
// suggested either.
Command monitor_job_command() {
  std::vector<Option> options = monitor_command().options;
  for (Option& option : options) option.help = {};
  for (const std::string_view name : {kSweepOption, kHungPipeOption, kSweepJobOption})
    options.push_back({name, "VALUE"});
  return {.name = kMonitorJobCommand, .options = std::move(options), .wraps_a_command = true, .run = monitor_job_main};
}

}  // namespace gpuvane
