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

void hold_until(SteadyTime deadline, OccupancyReader& surveyor, const Grant& grant, const Need& need,
                const Lease& lease) {
  std::vector<Hold> holds;
  std::vector<int> gpus;
  for (const GpuSlot& place : grant.places) {
    holds.emplace_back(place, need.mib, geteuid(), user_name(geteuid()));
    gpus.push_back(place.gpu());
  }
  while (!std::ranges::all_of(holds, &Hold::is_fulfilled) && system_clock().steady() < deadline) {
    std::this_thread::sleep_until(std::min(deadline, system_clock().steady() + kHoldPeriod));
    if (!surveyor.confirm(gpus)) continue;
    const std::vector<GpuSlot> places = surveyor.places(lease.id());
    for (std::size_t i = 0; i < holds.size(); ++i) {
      Hold& hold = holds[i];
      const auto place = std::ranges::find(places, hold.place(), &GpuSlot::key);
      if (place != places.end()) hold.observe(*place);
      if (hold.is_fulfilled() || need.mib)
        lease.shrink(i, hold.place(), hold.is_fulfilled() ? std::nullopt : hold.outstanding_mib());
    }
  }
  lease.release();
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
  auto lease = open_lease();
  if (!lease) return propagate(lease);
  const auto assignment =
      wait_through_scout(settings, *lease, [&](Admission& admission, const Grant& grant, const auto& report) {
        std::ignore = lease->name_keeper(getpid(), /*is_hold=*/true);
        signal_when_orphaned(0);
        leave_the_terminal();
        if (hold == 0s) lease->release();
        report();
        hold_until(system_clock().steady() + hold, admission.surveyor(), grant, settings.request.need, *lease);
      });
  if (!assignment) return assignment.error();
  const auto delivered = write_output(STDOUT_FILENO, answer(*assignment));
  if (!delivered.value_or(false)) lease->release();
  return delivered.map([](bool /*delivered*/) { return kSuccess; });
}

Command pick_command() {
  return {.name = "pick",
          .summary = "Wait for a free GPU, print its index, and hold it until the job's memory shows up",
          .examples =
              "  device=$(gpuvane pick --mem 5G)\n"
              "  CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=$(gpuvane pick -n 2) python train.py\n"
              "  gpuvane pick --mem 40G --dry-run\n",
          .options = with_limit_options({{"hold", "TIME", "Keep the reservation no longer than this (default: 60 s)"}}),
          .shared_section = kGatesSection,
          .run = pick_main};
}

}  // namespace gpuvane
