#include <unistd.h>

#include <thread>

#include "base/units.h"
#include "cli/console.h"
#include "cli/launch/admission_process.h"
#include "cli/launch/dry_run.h"
#include "cli/launch/pick.h"
#include "host/host.h"
#include "launch/run/pick_reservation.h"
#include "process/detach.h"
#include "process/process_control.h"

namespace gpuvane {
namespace {

constexpr Duration kHoldPeriod = 100ms;

void hold_until(SteadyTime deadline, OccupancyReader& occupancy, const Placement& placement, const Need& need,
                const LedgerHandle& handle) {
  std::vector<PickReservation> holds;
  std::vector<int> gpus;
  for (const GpuSlot& slot : placement.slots) {
    holds.emplace_back(slot, need.mib, geteuid(), user_name(geteuid()));
    gpus.push_back(slot.gpu());
  }
  while (!std::ranges::all_of(holds, &PickReservation::is_fulfilled) && system_clock().steady() < deadline) {
    std::this_thread::sleep_until(std::min(deadline, system_clock().steady() + kHoldPeriod));
    if (!occupancy.confirm(gpus)) continue;
    const std::vector<GpuSlot> slots = occupancy.slots(handle.id());
    for (std::size_t i = 0; i < holds.size(); ++i) {
      PickReservation& hold = holds[i];
      const auto slot = std::ranges::find(slots, hold.slot(), &GpuSlot::key);
      if (slot != slots.end()) hold.observe(*slot);
      if (hold.is_fulfilled() || need.mib)
        handle.shrink(i, hold.slot(), hold.is_fulfilled() ? std::nullopt : hold.outstanding_mib());
    }
  }
  handle.release();
}

Result<int> pick_main(const Arguments& arguments) {
  const auto settings = read_launch_settings(arguments);
  if (!settings) return propagate(settings);
  Duration hold = kUsualHold;
  OptionReader options(arguments);
  options.read("hold", hold, parse_duration);
  if (!options.result()) return propagate(options.result());
  if (settings->is_dry_run) return explain_decision(settings->request).and_then(print);
  return pick_and_hold(*settings, hold, [](const Assignment& assignment) { return assignment.picked + '\n'; });
}

}  // namespace

Result<int> pick_and_hold(const LaunchSettings& settings, Duration hold,
                          const std::function<std::string(const Assignment&)>& answer) {
  auto handle = open_ledger_handle();
  if (!handle) return propagate(handle);
  const auto assignment =
      wait_through_scout(settings, *handle, [&](Admission& admission, const Placement& placement, const auto& report) {
        std::ignore = handle->name_keeper(getpid(), /*is_pick=*/true);
        signal_when_orphaned(0);
        leave_the_terminal();
        if (hold == 0s) handle->release();
        report();
        hold_until(system_clock().steady() + hold, admission.occupancy(), placement, settings.request.need, *handle);
      });
  if (!assignment) return assignment.error();
  const auto delivered = write_output(STDOUT_FILENO, answer(*assignment));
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
