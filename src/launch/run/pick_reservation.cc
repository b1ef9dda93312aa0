#include "launch/run/pick_reservation.h"

#include <unistd.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "host/host.h"

namespace gpuvane {
namespace {

// Memory that belongs to no process that we can see, as under WSL2 or from another container.
double unlisted_mib(const GpuSlot& slot) {
  double mib = slot.unreserved_job_mib;
  for (const GpuProcess& gpu_process : slot.processes) mib -= slot.is_unreserved(gpu_process) ? gpu_process.mib() : 0;
  return mib;
}

}  // namespace

PickReservation::PickReservation(const GpuSlot& before, std::optional<double> reserved_mib, unsigned uid,
                                 std::string user)
    : slot_(before.key),
      reserved_mib_(reserved_mib),
      user_(std::move(user)),
      small_mib_(before.small_mib()),
      unlisted_before_mib_(unlisted_mib(before)) {
  for (const GpuProcess& gpu_process : before.processes) before_[gpu_process.process.pid] = gpu_process.mib();
  for (const SlotReservation& reservation : before.reservations) {
    // A reservation so new that it names no keeper may yet turn out to be another `pick`'s.
    const bool may_be_pick = reservation.entry.is_pick || reservation.entry.keeper == 0;
    if (may_be_pick && reservation.entry.uid.value_or(uid) == uid) ahead_mib_ += reservation.mib.value_or(0);
  }
}

void PickReservation::observe(const GpuSlot& now) {
  if (!now.trouble.empty()) return;
  for (const GpuProcess& gpu_process : now.processes) {
    const auto& identity = gpu_process.process.identity;
    if (!now.is_unreserved(gpu_process) || (identity && identity->user != user_)) continue;
    double& growth = growth_[gpu_process.process.pid];
    growth = std::max(growth, gpu_process.mib() - before_[gpu_process.process.pid]);
  }
  // Unlisted growth counts only if two readings in a row show it. Any job that allocates between two driver calls makes
  // it show once.
  const double unlisted_growth = unlisted_mib(now) - unlisted_before_mib_;
  const double earlier_growth = std::exchange(last_unlisted_growth_mib_, unlisted_growth);
  unlisted_growth_mib_ = std::max(unlisted_growth_mib_, std::min(unlisted_growth, earlier_growth));
}

bool PickReservation::is_fulfilled() const {
  return arrived_mib() > 0 && arrived_mib() >= reserved_mib_.value_or(small_mib_);
}

std::optional<double> PickReservation::outstanding_mib() const {
  return reserved_mib_ ? std::optional(std::max(*reserved_mib_ - arrived_mib(), 0.0)) : std::nullopt;
}

double PickReservation::arrived_mib() const {
  double listed = 0;
  for (const auto& [pid, growth] : growth_) listed += growth;
  return std::max(std::max(listed, unlisted_growth_mib_) - ahead_mib_, 0.0);
}

void keep_pick_reservation(Admission& admission, const Placement& placement, const LedgerHandle& handle,
                           Duration longest) {
  constexpr Duration kCheckPeriod = 100ms;
  const LaunchContext& context = admission.context();
  const SteadyTime deadline = context.steady() + longest;
  const std::optional<double> mib = admission.decision().need.mib;
  admission.occupancy().watch(placement.assignment.gpus);
  std::vector<PickReservation> picks;
  picks.reserve(placement.slots.size());
  for (const GpuSlot& slot : placement.slots) picks.emplace_back(slot, mib, geteuid(), user_name(geteuid()));

  while (!std::ranges::all_of(picks, &PickReservation::is_fulfilled) && context.steady() < deadline) {
    std::this_thread::sleep_for(std::min(deadline - context.steady(), kCheckPeriod));
    if (!admission.occupancy().refresh_after_ledger()) continue;
    const std::vector<GpuSlot> slots = admission.occupancy().slots(handle.id());
    for (std::size_t i = 0; i < picks.size(); ++i) {
      PickReservation& pick = picks[i];
      const auto slot = std::ranges::find(slots, pick.slot(), &GpuSlot::key);
      if (slot != slots.end()) pick.observe(*slot);
      if (pick.is_fulfilled() || mib)
        handle.shrink(i, pick.slot(), pick.is_fulfilled() ? std::nullopt : pick.outstanding_mib());
    }
  }
  handle.release();
}

}  // namespace gpuvane
