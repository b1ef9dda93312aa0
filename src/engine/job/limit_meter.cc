#include "engine/job/limit_meter.h"

#include <sys/statvfs.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/units.h"

namespace gpuvane {
namespace {

constexpr Duration kLimitsPeriod = 10s;
constexpr Duration kMemoryPeriod = 900ms;  // a little under the usual interval, so that jitter skips no sample

Value value_or(std::optional<double> number, Status why_not) {
  return number ? Value::known(*number) : Value::unknown(why_not);
}

// A script may start its work in another group, as through systemd-run, so a rank stands for the job if there is one.
int pid_that_stands_for(const JobTree::Members& members) {
  const auto rank = std::ranges::find(members, ProcessRole::rank, [](const auto& entry) { return entry.second.role; });
  if (rank != members.end()) return rank->first;
  return members.empty() ? 0 : members.begin()->first;
}

}  // namespace

Value LimitMeter::JoinedCounter::add(std::optional<double> reading) {
  if (!reading) return Value::unknown(Status::not_supported);
  total_ += std::max(*reading - last_.value_or(*reading), 0.0);
  last_ = reading;
  return Value::known(std::round(total_ * 1000) / 1000);
}

const Metrics& LimitMeter::read(const JobTree::Members& members, SteadyTime now) {
  if (!groups_ || (!members.empty() && (now >= next_limits_ || pid_that_stands_for(members) != groups_pid_))) {
    next_limits_ = now + kLimitsPeriod;
    next_memory_ = now;
    find_limits(members);
  }
  if (now >= next_memory_) {
    next_memory_ = now + kMemoryPeriod;
    read_memory();
    metrics_.set(Field::host_oom_kills, value_or(proc_.oom_kills(), Status::not_supported));
  }
  const CpuQuota* const quota = tightest_quota();
  metrics_.set(Field::throttled_s, throttled_.add(quota ? quota->throttled_seconds() : std::nullopt));
  metrics_.set(Field::oom_kills, oom_kills_.add(groups_->oom_kills()));
  return metrics_;
}

Metrics LimitMeter::read_oom_kills() {
  return {{Field::oom_kills, oom_kills_.add(groups_ ? groups_->oom_kills() : std::nullopt)},
          {Field::host_oom_kills, value_or(proc_.oom_kills(), Status::not_supported)}};
}

// Until the command has started, our own groups stand in for those that it will inherit.
void LimitMeter::find_limits(const JobTree::Members& members) {
  groups_pid_ = pid_that_stands_for(members);
  ControlGroups found(root_, groups_pid_ == 0 ? "self" : std::to_string(groups_pid_));
  if (!groups_ || (found.is_visible() && found != *groups_)) {
    throttled_.change_source();
    oom_kills_.change_source();
    groups_ = std::move(found);
  }
  const CpuQuota* const quota = tightest_quota();
  const Status if_no_limit = groups_->is_visible() ? Status::not_supported : Status::no_data;
  metrics_.set(Field::cpu_limit_cores, value_or(quota ? std::optional(quota->cores) : std::nullopt, if_no_limit));
  const std::vector<MemoryLimit>& limits = groups_->memory_limits();
  const auto lowest = std::ranges::min_element(limits, {}, &MemoryLimit::mib);
  metrics_.set(Field::memory_limit_mib,
               value_or(lowest == limits.end() ? std::nullopt : std::optional(lowest->mib), if_no_limit));

  // A launcher or a shell may be free to run anywhere while those that do the work are confined.
  std::set<int> cpus;
  for (const auto& [pid, member] : members) {
    if (pid != groups_pid_ && !does_the_work(member.role)) continue;
    for (const int cpu : proc_.allowed_cpus(pid)) cpus.insert(cpu);
  }
  metrics_.set(Field::allowed_cores, cpus.empty() ? Value() : Value::known(static_cast<double>(cpus.size())));
}

void LimitMeter::read_memory() {
  std::optional<double> left_mib;
  if (const auto host = proc_.memory()) left_mib = std::round(host->available_mib);
  for (const MemoryLimit& limit : groups_->memory_limits()) {
    const auto used_mib = limit.unreclaimable_mib();
    if (used_mib) left_mib = std::min(left_mib.value_or(limit.mib), std::round(std::max(limit.mib - *used_mib, 0.0)));
  }
  metrics_.set(Field::memory_left_mib, value_or(left_mib, Status::not_supported));

  struct statvfs shm{};
  if (statvfs((root_ + "/dev/shm").c_str(), &shm) != 0)
    return metrics_.set_unknown({Field::shm_used_mib, Field::shm_total_mib}, Status::not_supported);
  const auto mib = [&](fsblkcnt_t blocks) {
    return Value::known(std::round(static_cast<double>(blocks) * static_cast<double>(shm.f_frsize) / kBytesPerMib));
  };
  metrics_.set(Field::shm_used_mib, mib(shm.f_blocks - shm.f_bfree));
  metrics_.set(Field::shm_total_mib, mib(shm.f_blocks));
}

const CpuQuota* LimitMeter::tightest_quota() const {
  const std::vector<CpuQuota>& quotas = groups_->quotas();
  return quotas.empty() ? nullptr : &*std::ranges::min_element(quotas, {}, &CpuQuota::cores);
}

}  // namespace gpuvane
