#include <csignal>

#include "cli/console.h"
#include "cli/launch/commands.h"
#include "cli/launch/waiting.h"
#include "cli/monitor/settings.h"
#include "launch/run/keeper.h"
#include "launch/run/overuse_watcher.h"
#include "launch/under_monitor.h"

namespace gpuvane {
namespace {

CommandSpec command_on(const Assignment& assignment, const Arguments& arguments, const DiagnosisOptions& diagnosis) {
  CommandSpec command{.environment = assignment.environment};
  const Placeholders values = assignment.placeholders();
  for (const std::string& word : arguments.command) command.arguments.push_back(fill_placeholders(word, values));

  std::vector<std::string> options;
  for (const std::string_view name : {"output", "summary"}) {
    if (const auto path = arguments.text(name)) options.push_back(fmt::format("--{}={}", name, *path));
  }
  if (options.empty() && !diagnosis.needs_monitor()) return command;
  if (arguments.flag("force")) options.emplace_back("--force");
  options.push_back("--gpus=" + join_numbers(assignment.gpus));
  return under_monitor(std::move(command), std::move(options), diagnosis);
}

void say_if_still_reserved(EntryId ours) {
  const auto entries = Ledger::open().and_then([](const Ledger& ledger) { return ledger.read(); });
  if (entries && std::ranges::count(entries->reservations, ours, &ReservationEntry::id) > 0) {
    say("the command has left processes behind, which keep its reservation until they end");
  }
}

Result<int> run_main(const Arguments& arguments) {
  const auto settings = read_launch_settings(arguments);
  if (!settings) return propagate(settings);
  const auto diagnosis = read_diagnosis_options(arguments);
  if (!diagnosis) return propagate(diagnosis);
  if (settings->is_dry_run) return explain_dry_run(settings->request).and_then(print);
  if (arguments.command.empty())
    return bad_input("`run` needs a command, as in `gpuvane run --mem 20G -- python train.py`");
  const auto paths_are_good = check_output_paths({.summary_path = arguments.text("summary"),
                                                  .recording_path = arguments.text("output"),
                                                  .overwrites = arguments.flag("force")});
  if (!paths_are_good) return propagate(paths_are_good);

  auto handle = open_ledger_handle();
  if (!handle) return propagate(handle);
  const auto assignment =
      wait_for_gpus(*settings, *handle, [&](Admission& admission, const Placement&, const auto& release_parent) {
        ignore_supervised_signals();
        std::signal(SIGTTOU, SIG_IGN);  // under `stty tostop`, a warning would otherwise stop the whole group
        handle->let_go();
        release_parent();
        watch_for_overuse(admission.occupancy(), handle->id(),
                          [](const std::string& fault) { warn("the job " + fault); });
      });
  if (!assignment) return propagate(assignment);
  if (!*assignment) return kTimedOut;

  say("running on " + (*assignment)->name);
  auto supervisor = Supervisor::start(command_on(**assignment, arguments, *diagnosis),
                                      under_keeper(*handle, live_context(), diagnosis->reads_stacks));
  if (!supervisor) {
    say(supervisor.error().message);
    return supervisor.error().status;
  }
  const int status = supervisor->wait_for_command().status;
  handle->let_go();
  say_if_still_reserved(handle->id());
  if (supervisor->was_interrupted()) pass_on_interrupt(supervisor->was_group_interrupted());
  return status;
}

}  // namespace

Command run_command() {
  return {.name = "run",
          .summary = "Wait for a free GPU, reserve it, and run a command (after --) there",
          .examples =
              "  gpuvane run -- python train.py\n"
              "  gpuvane run --mem 20G --polite --timeout 2h -- python train.py\n"
              "  gpuvane run -n 4 -o run.gpv -- torchrun --nproc-per-node 4 train.py\n"
              "  gpuvane run --no-mask -- python train.py --device {device}\n",
          .options = with_limit_options(
              with_diagnosis_options({kNoMaskOption,
                                      {"output", "FILE", "Record the run in this file, as `monitor` does", 'o'},
                                      {"summary", "FILE", "Write a summary of the run to this file, as `monitor` does"},
                                      {"force", "", "Overwrite the recording if it exists"}})),
          .wraps_a_command = true,
          .shared_section = kLimitsSection,
          .run = run_main};
}

}  // namespace gpuvane
