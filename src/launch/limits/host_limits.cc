#include "launch/limits/host_limits.h"

#include <unistd.h>

#include <algorithm>

#include "host/host.h"

namespace gpuvane {
namespace {

// A mean may start this much earlier than its window does. An older reading says too little about the present.
constexpr Duration kWindowSlack = 1s;
// Proportional memory is slow to read, so a figure that is over the limit is reused for this long.
constexpr Duration kProportionalPeriod = 2s;

// Adds a reading, and drops those at which no future window can start. Returns the reading that starts the window which
// ends now, or null if none is old enough.
template <typename Reading>
const Reading* slide_window(std::deque<Reading>& readings, Reading latest, Duration window) {
  const SteadyTime now = latest.time;
  const Duration spacing = window / 8;
  if (readings.size() > 2 && readings.back().time - readings[readings.size() - 2].time < spacing) readings.pop_back();
  readings.push_back(std::move(latest));
  while (now - readings.front().time > window + spacing + kWindowSlack) readings.pop_front();
  while (readings.size() > 1 && now - readings[1].time >= window) readings.pop_front();
  return now - readings.front().time >= window ? &readings.front() : nullptr;
}

}  // namespace

bool HostVerdict::is_refusal() const { return !std::ranges::all_of(checks, &HostCheck::passes); }

HostLimitChecker::HostLimitChecker(const HostLimits& limits, const std::string& root, SteadyTime now)
    : limits_(limits), root_(root), uid_(limits.uid.value_or(geteuid())) {
  if (!limits.host.cpu_percent && !limits.host.ram_percent && !limits.user.cpu_percent) return;
  use_.emplace(root, allowed_cpus());
  if (limits.host.cpu_percent) cpu_readings_.push_back(use_->read_cpu(now));
  if (!limits.user.cpu_percent) return;
  user_readings_.push_back(read_user(root_, uid_, now));
  whose_ = user_name(uid_) + "'s";
}

HostVerdict HostLimitChecker::check(SteadyTime now, bool with_share) {
  HostVerdict verdict;
  if (const auto limit = limits_.host.cpu_percent) {
    if (const auto* start = slide_window(cpu_readings_, use_->read_cpu(now), limits_.cpu_window)) {
      verdict.checks.push_back({"host CPU", use_->cpu_percent(*start, cpu_readings_.back()), *limit});
    } else {
      verdict.measuring_until = cpu_readings_.front().time + limits_.cpu_window;
    }
  }
  if (const auto limit = limits_.host.ram_percent)
    verdict.checks.push_back({"host memory", use_->ram_percent(), *limit});
  if (limits_.user.cpu_percent && with_share && !verdict.is_refusal()) check_share(now, verdict);
  return verdict;
}

void HostLimitChecker::check_share(SteadyTime now, HostVerdict& verdict) {
  const UserReading* const start = slide_window(user_readings_, read_user(root_, uid_, now), limits_.cpu_window);
  if (start == nullptr) {
    const SteadyTime end = user_readings_.front().time + limits_.cpu_window;
    verdict.measuring_until = std::max(verdict.measuring_until.value_or(end), end);
    return;
  }
  const UserReading& latest = user_readings_.back();
  verdict.checks.push_back(
      {whose_ + " CPU", 100 * cores_used(*start, latest) / use_->cores(), *limits_.user.cpu_percent});

  HostCheck memory{whose_ + " memory", std::nullopt, *limits_.user.ram_percent};
  if (const auto whole_mib = use_->ram_mib()) {
    memory.percent = 100 * latest.resident_mib() / *whole_mib;
    if (!memory.passes()) {
      // Resident memory is only an upper bound, so the proportional figure decides. One that is over the limit is
      // reused for a while, but a job never starts on an old one.
      const bool is_kept = now < proportional_due_ && 100 * proportional_mib_ / *whole_mib >= memory.limit;
      if (!is_kept) {
        proportional_mib_ = proportional_mib(root_, latest);
        proportional_due_ = now + kProportionalPeriod;
      }
      memory.percent = 100 * proportional_mib_ / *whole_mib;
    }
  }
  verdict.checks.push_back(std::move(memory));
}

}  // namespace gpuvane
