#include "launch/run/pick_reservation.h"

#include <algorithm>
#include <utility>

namespace gpuvane {
namespace {

// Memory of no process that we can see, as under WSL2 or from another container.
double unlisted_mib(const GpuSlot& place) {
  double mib = place.foreign_job_mib;
  for (const GpuProcess& tenant : place.tenants) mib -= place.is_stranger(tenant) ? tenant.mib() : 0;
  return mib;
}

}  // namespace

Hold::Hold(const GpuSlot& before, std::optional<double> reserved_mib, unsigned uid, std::string user)
    : place_(before.key),
      reserved_mib_(reserved_mib),
      user_(std::move(user)),
      small_mib_(before.small_mib()),
      unlisted_before_mib_(unlisted_mib(before)) {
  for (const GpuProcess& tenant : before.tenants) before_[tenant.process.pid] = tenant.mib();
  for (const Booking& booking : before.ledger_view) {
    // A claim so new that it names no keeper may turn out to be a hold.
    const bool may_be_hold = booking.claim.is_hold || booking.claim.keeper == 0;
    if (may_be_hold && booking.claim.uid.value_or(uid) == uid) ahead_mib_ += booking.mib.value_or(0);
  }
}

void Hold::observe(const GpuSlot& now) {
  if (!now.trouble.empty()) return;
  for (const GpuProcess& tenant : now.tenants) {
    const auto& identity = tenant.process.identity;
    if (!now.is_stranger(tenant) || (identity && identity->user != user_)) continue;
    double& growth = growth_[tenant.process.pid];
    growth = std::max(growth, tenant.mib() - before_[tenant.process.pid]);
  }
  // It must show twice: any job that allocates between two driver calls makes it show once.
  const double unlisted_growth = unlisted_mib(now) - unlisted_before_mib_;
  const double earlier_growth = std::exchange(last_unlisted_growth_mib_, unlisted_growth);
  unlisted_growth_mib_ = std::max(unlisted_growth_mib_, std::min(unlisted_growth, earlier_growth));
}

bool Hold::is_fulfilled() const { return arrived_mib() > 0 && arrived_mib() >= reserved_mib_.value_or(small_mib_); }

std::optional<double> Hold::outstanding_mib() const {
  return reserved_mib_ ? std::optional(std::max(*reserved_mib_ - arrived_mib(), 0.0)) : std::nullopt;
}

double Hold::arrived_mib() const {
  double listed = 0;
  for (const auto& [pid, growth] : growth_) listed += growth;
  return std::max(std::max(listed, unlisted_growth_mib_) - ahead_mib_, 0.0);
}

}  // namespace gpuvane
