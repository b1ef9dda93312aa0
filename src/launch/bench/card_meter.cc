#include "launch/bench/card_meter.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "analysis/findings/throttle_reasons.h"
#include "analysis/stats/process_totals.h"
#include "analysis/thresholds.h"
#include "base/text.h"

namespace gpuvane {
namespace {

// A run is spoilt if the card was throttled in this share of its samples.
constexpr double kLeastThrottledShare = 0.02;

// A card that works hard runs at its power cap, which is therefore no disturbance.
std::string throttling_of(const DeviceSample& sample) {
  const ThrottleReason* const reason = worst_throttling(sample.metrics);
  if (reason == nullptr || reason->severity == Severity::info) return "";
  return fmt::format("GPU {} was throttled ({})", sample.index(), reason->name);
}

std::string outage_of(const DeviceSample& sample) {
  if (sample.state == DeviceState::ok || sample.state == DeviceState::asleep) return "";
  return fmt::format("GPU {} was {}", sample.index(), state_name(sample.state));
}

std::string use_by_other(const DeviceSample& sample, const Process* process = nullptr) {
  std::string text = fmt::format("another process used GPU {}", sample.index());
  if (process == nullptr) return text;
  if (!process->identity) return fmt::format("{} (pid {})", text, process->pid);
  return fmt::format("{} ({}, pid {} of {})", text, ellipsize(process->identity->name, 32), process->pid,
                     process->identity->user);
}

void keep_first(std::string& reason, std::string next) {
  if (reason.empty()) reason = std::move(next);
}

}  // namespace

bool CardMeter::is_at_rest(const DeviceSample& sample) const {
  return has_rested_ && std::abs(used_mib(sample).value_or(0) - rest_mib_.value_or(0)) < kSmallestContextMib;
}

void CardMeter::rest(const DeviceSample& sample) {
  // No run is under way, so a process that cannot be identified is not ours.
  resting_others_.clear();
  for (const Process& process : sample.processes) {
    if (!is_of_command(process.identity)) resting_others_[process.pid] = process.metrics.number(Field::memory_used_mib);
  }
  const Listed listed = read_list(sample);
  active_other_ = listed.active_other;
  rest_mib_ = used_mib(sample);
  unlisted_mib_ = std::max(rest_mib_.value_or(0) - listed.others_mib - listed.own_mib.value_or(0), 0.0);
  resting_others_mib_ = unlisted_mib_ + listed.others_mib;
  least_unlisted_mib_ = std::exchange(has_rested_, true) ? std::min(least_unlisted_mib_, unlisted_mib_) : unlisted_mib_;
}

std::string CardMeter::disturbance(const DeviceSample& sample) const {
  std::string reason = outage_of(sample);
  keep_first(reason, active_other_);
  // Nothing tells whether a process that is in no list computes, so it counts for as long as it stays.
  if (unlisted_mib_ - least_unlisted_mib_ >= kEmptyCardMib) keep_first(reason, use_by_other(sample));
  keep_first(reason, throttling_of(sample));
  return reason;
}

void CardMeter::begin(const DeviceSample& sample) {
  run_ = {.others_before_mib = resting_others_mib_,
          .energy_before_j = sample.metrics.number(Field::energy_j),
          .spoilt_by = disturbance(sample)};
}

void CardMeter::add(const DeviceSample& sample, std::optional<Duration> elapsed) {
  const Listed listed = read_list(sample);
  active_other_ = listed.active_other;
  if (!elapsed) return;
  ++run_.samples;
  keep_first(run_.spoilt_by, outage_of(sample));
  keep_first(run_.spoilt_by, active_other_);
  keep_first(run_.spoilt_by, find_hidden_use(sample, listed, *elapsed));
  if (std::string throttling = throttling_of(sample); !throttling.empty()) {
    run_.throttling = std::move(throttling);
    ++run_.throttled_samples;
  }
  const auto used = used_mib(sample);
  run_.memory_mib.add(used ? std::optional(*used - unlisted_mib_ - listed.others_mib) : listed.own_mib);
  run_.power_w.add(sample.metrics.number(Field::power_w));
  // The first readings still hold the run before.
  (*elapsed < kUtilizationLag ? run_.early_utilization : run_.utilization)
      .add(sample.metrics.number(Field::utilization_percent));
}

CardUse CardMeter::end(const DeviceSample& sample, Duration run_time) {
  CardUse use{.peak_mib = run_.memory_mib.peak(), .spoilt_by = run_.spoilt_by};
  // An idle card's figure wanders by a few MiB, which is no use of the run's.
  if (use.peak_mib && *use.peak_mib < kSmallestContextMib) use.peak_mib = 0;
  if (std::abs(resting_others_mib_ - run_.others_before_mib) >= kEmptyCardMib) {
    keep_first(use.spoilt_by, active_other_);
    keep_first(use.spoilt_by, use_by_other(sample));
  }
  if (static_cast<double>(run_.throttled_samples) >= kLeastThrottledShare * static_cast<double>(run_.samples))
    keep_first(use.spoilt_by, run_.throttling);
  // The other instances of a card share its sensors.
  if (!instance_.empty()) return use;

  use.utilization_percent = run_.utilization.mean() ? run_.utilization.mean() : run_.early_utilization.mean();
  const auto energy_after_j = sample.metrics.number(Field::energy_j);
  if (run_.energy_before_j && energy_after_j > run_.energy_before_j) {
    use.energy_j = *energy_after_j - *run_.energy_before_j;
  } else if (const auto watts = run_.power_w.mean()) {
    use.energy_j = *watts * to_seconds(run_time);
  }
  return use;
}

// It is unknown where the figure includes the host's own use, as with unified memory.
std::optional<double> CardMeter::used_mib(const DeviceSample& sample) const {
  const auto instance = std::ranges::find(sample.instances, instance_, &Instance::uuid);
  if (!instance_.empty() && instance == sample.instances.end()) return std::nullopt;
  const Value used = (instance_.empty() ? sample.metrics : instance->metrics)[Field::memory_used_mib];
  return used.status() == Status::ok && !sample.device->keeps_cached_pages ? used.number() : std::nullopt;
}

CardMeter::Listed CardMeter::read_list(const DeviceSample& sample) {
  has_seen_own_process_ |= std::ranges::any_of(sample.processes, is_of_command, &Process::identity);
  Listed listed;
  for (const Process& process : sample.processes) {
    if (!instance_.empty() && process.instance != instance_) continue;
    const auto mib = process.metrics.number(Field::memory_used_mib);
    const auto resting = resting_others_.find(process.pid);
    const bool is_new = resting == resting_others_.end();
    // In a container the driver may give the host's pids, and then none of our processes can be identified.
    if (is_of_command(process.identity) || (!process.identity && is_new && !has_seen_own_process_)) {
      if (mib) listed.own_mib = listed.own_mib.value_or(0) + *mib;
      continue;
    }
    listed.others_mib += mib.value_or(0);
    const double change_mib = mib.value_or(0) - (is_new ? 0 : resting->second.value_or(0));
    if (process.metrics.number(Field::utilization_percent) >= kWorkingPercent ||
        std::abs(change_mib) >= kEmptyCardMib || (is_new && !mib)) {
      listed.active_other = use_by_other(sample, &process);
    }
  }
  return listed;
}

std::string CardMeter::find_hidden_use(const DeviceSample& sample, const Listed& listed, Duration elapsed) {
  // If the driver lists none of our processes, the use that no list explains may be our own.
  if (!listed.own_mib || !instance_.empty()) return "";
  run_.unlisted.add({.sample = run_.samples, .elapsed = elapsed}, sample);
  const bool has_grown = run_.unlisted.memory_mib() - unlisted_mib_ >= kLeastUnlistedMib;
  // With a partial list, UnlistedUse gives any passing difference in utilization, and not only one that lasts.
  const bool computes = sample.has_whole_list() && run_.unlisted.utilization_percent() >= kWorkingPercent;
  return has_grown || computes ? use_by_other(sample) : "";
}

}  // namespace gpuvane
