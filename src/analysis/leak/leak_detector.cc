#include "analysis/leak/leak_detector.h"

#include <algorithm>

#include "analysis/thresholds.h"

namespace gpuvane {
namespace {

constexpr std::size_t kMostFollowed = 16;
// A process can be missing from a list or two, as when the driver's list and its sizes are read apart.
constexpr std::uint64_t kLongestAbsenceSamples = 2;

bool is_commands(const LeakWatch& watch) { return is_of_command(watch.process->identity); }

bool may_be_of_command(const ProcessRef& process, CommandUse use) {
  return process.identity ? process.identity->of_command : use == CommandUse::unknown;
}

}  // namespace

void LeakDetector::add(const SamplePosition& now, const DeviceSample& sample) {
  auto used = sample.metrics.number(Field::memory_used_mib);
  auto total = capacity_mib(sample.metrics);
  const auto ceiling_for = [&](double mib) {
    return total && used && *total > 0 ? std::optional(*total - std::max(*used - mib, 0.0)) : std::nullopt;
  };

  const bool is_listed = has_number(sample.process_status);
  for (const Process& process : sample.processes) {
    auto mib = process.metrics.number(Field::memory_used_mib);
    Followed* const followed = mib ? follow(process) : nullptr;
    // A pid is listed once for each MIG instance that it uses.
    if (followed == nullptr || followed->last_seen == now.sample + 1) continue;
    followed->last_seen = now.sample + 1;
    followed->watch.add(now, *mib, process.instance.empty() ? ceiling_for(*mib) : std::nullopt);
    knows_command_memory_ |= is_commands(followed->watch);
    knows_memory_ = true;
  }

  double explained_mib = 0;
  for (auto followed = followed_.begin(); followed != followed_.end();) {
    const std::uint64_t absence = is_listed ? now.sample + 1 - followed->last_seen : 0;
    if (absence == 0) explained_mib += followed->watch.latest_mib();
    if (absence > kLongestAbsenceSamples) {
      retire(followed->watch);
      followed = followed_.erase(followed);
    } else {
      ++followed;
    }
  }
  if (!used) return;
  const double rest_mib = std::max(*used - explained_mib, 0.0);
  rest_.add(now, rest_mib, ceiling_for(rest_mib));
  knows_memory_ = true;
}

std::vector<Finding> LeakDetector::present_leaks(std::optional<CommandUse> use) const {
  std::vector<Finding> leaks;
  const auto collect = [&](const LeakWatch& watch) {
    if (const auto& leak = watch.present_leak()) leaks.push_back(*leak);
  };
  for (const Followed& followed : followed_) {
    if (!use || may_be_of_command(*followed.watch.process, *use)) collect(followed.watch);
  }
  if (rest_counts(use)) collect(rest_);
  return leaks;
}

LeakVerdict LeakDetector::finish(std::optional<CommandUse> use, FindingLog& log) {
  for (Followed& followed : followed_) retire(followed.watch);
  rest_.end_job();

  bool was_judged = false;
  bool leaks = false;
  const auto count = [&](bool judged, const std::optional<Finding>& leak) {
    was_judged |= judged;
    leaks |= leak.has_value();
    if (leak) log.add(*leak);
  };
  count(of_command_.was_judged, of_command_.worst_leak);
  if (!use || use == CommandUse::unknown) count(of_strangers_.was_judged, of_strangers_.worst_leak);
  if (!use) count(of_others_.was_judged, of_others_.worst_leak);
  if (rest_counts(use)) count(rest_.was_judged(), rest_.worst_leak());

  if (leaks) return LeakVerdict::leak;
  if (was_judged || use == CommandUse::unused) return LeakVerdict::none;
  return knows_memory_ ? LeakVerdict::too_short : LeakVerdict::unknown;
}

// On a crowded card the command's processes come first, and then the largest.
LeakDetector::Followed* LeakDetector::follow(const Process& process) {
  auto found = std::ranges::find(followed_, process.pid, [](const Followed& f) { return f.watch.process->pid; });
  if (found == followed_.end()) {
    if (followed_.size() == kMostFollowed) {
      const auto claim = [](const Followed& f) { return std::pair(is_commands(f.watch), 2 * f.watch.latest_mib()); };
      const auto weakest = std::ranges::min_element(followed_, {}, claim);
      if (std::pair(is_of_command(process.identity), *process.metrics.number(Field::memory_used_mib)) <=
          claim(*weakest))
        return nullptr;
      retire(weakest->watch);
      followed_.erase(weakest);
    }
    found = followed_.insert(followed_.end(), {LeakWatch(gpu_)});
    found->watch.process = {process.pid};
  }
  auto& identity = found->watch.process->identity;
  if (process.identity && identity != process.identity) identity = process.identity;
  return &*found;
}

void LeakDetector::retire(LeakWatch& watch) {
  watch.end_job();
  Outcome& outcome = !watch.process->identity ? of_strangers_ : is_commands(watch) ? of_command_ : of_others_;
  outcome.was_judged |= watch.was_judged();
  keep_worse(outcome.worst_leak, watch.worst_leak());
}

bool LeakDetector::rest_counts(std::optional<CommandUse> use) const {
  return use != CommandUse::unused && !(use && knows_command_memory_);
}

}  // namespace gpuvane
