#include <unistd.h>

#include "base/units.h"
#include "cli/console.h"
#include "cli/launch/commands.h"
#include "cli/launch/pick.h"
#include "cli/launch/waiting.h"
#include "launch/run/pick_reservation.h"
#include "process/detach.h"
#include "process/process_control.h"

namespace gpuvane {
namespace {

Result<int> pick_main(const Arguments& arguments) {
  const auto settings = read_launch_settings(arguments);
  if (!settings) return propagate(settings);
  Duration hold = kUsualHold;
  OptionReader options(arguments);
  options.read("hold", hold, parse_duration);
  if (!options.result()) return propagate(options.result());
  if (settings->is_dry_run) return explain_dry_run(settings->request).and_then(print);
  return pick_and_reserve(*settings, hold, [](const Assignment& assignment) {
    return (assignment.instance.empty() ? join_numbers(assignment.gpus) : assignment.instance) + '\n';
  });
}

}  // namespace

Result<int> pick_and_reserve(const LaunchSettings& settings, Duration hold,
                             const std::function<std::string(const Assignment&)>& answer) {
  auto handle = open_ledger_handle();
  if (!handle) return propagate(handle);
  const auto assignment = wait_for_gpus(
      settings, *handle, [&](Admission& admission, const Placement& placement, const auto& release_parent) {
        std::ignore = handle->name_keeper(getpid(), /*is_pick=*/true);
        signal_when_orphaned(0);
        leave_the_terminal();
        if (hold == 0s) handle->release();
        release_parent();
        keep_pick_reservation(admission, placement, *handle, hold);
      });
  if (!assignment) return propagate(assignment);
  if (!*assignment) return kTimedOut;
  const auto delivered = write_output(STDOUT_FILENO, answer(**assignment));
  if (!delivered.value_or(false)) handle->release();
  return delivered.map([](bool /*delivered*/) { return kSuccess; });
}

Command pick_command() {
  return {.name = "pick",
          .summary = "Wait for a free GPU, print its index, and reserve it until the job's memory shows up",
          .examples =
              "  device=$(gpuvane pick --mem 5G)\n"
              "  CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=$(gpuvane pick -n 2) python train.py\n"
              "  gpuvane pick --mem 40G --dry-run\n",
          .options = with_limit_options({{"hold", "TIME", "Keep the reservation no longer than this (default: 60 s)"}}),
          .shared_section = kLimitsSection,
          .run = pick_main};
}

}  // namespace gpuvane
