#include "analysis/stats/process_totals.h"

#include <algorithm>

#include "analysis/thresholds.h"

namespace gpuvane {
namespace {

constexpr std::size_t kMostEnded = 128;  // processes that are remembered after they have ended
constexpr double kUnexplainedMib = 256;
// Memory and the process list are read at slightly different times, so they can disagree for a sample or two.
constexpr std::uint64_t kUnexplainedSamples = 3;

// Sums a field over the command's processes, or over all the others. The sum is unknown if any part of it is.
std::optional<double> sum_over(const std::vector<Process>& processes, bool of_command, Field field) {
  double sum = 0;
  for (const Process& process : processes) {
    if (is_of_command(process.identity) != of_command) continue;
    auto number = process.metrics.number(field);
    if (!number) return std::nullopt;
    sum += *number;
  }
  return sum;
}

double peak_of(const ProcessUse& use) { return use.usage.memory_mib.peak().value_or(0); }

}  // namespace

void add_use_by_command(Usage& usage, const std::vector<Process>& processes) {
  usage.memory_mib.add(sum_over(processes, /*of_command=*/true, Field::memory_used_mib));
  if (const auto percent = sum_over(processes, /*of_command=*/true, Field::utilization_percent))
    usage.utilization_percent.add(std::min(*percent, 100.0));
}

void ProcessTotals::add(const SamplePosition& now, const DeviceSample& sample) {
  if (!has_number(sample.process_status)) {
    ++unlisted_samples_;
    return;
  }
  ++listed_samples_;
  (sample.process_status == Status::estimated ? used_between_lists_mib_ : used_when_listed_mib_)
      .add(sample.metrics.number(Field::memory_used_mib));
  for (const Process& process : sample.processes) note(now, process);
  note_unlisted(now, sample);
  add_use_by_command(command_, sample.processes);
  if (const auto mib = sum_over(sample.processes, /*of_command=*/false, Field::memory_used_mib))
    others_.memory_mib.add(*mib + unlisted_now_.memory_mib());
  if (const auto percent = sum_over(sample.processes, /*of_command=*/false, Field::utilization_percent))
    others_.utilization_percent.add(std::min(*percent + unlisted_now_.utilization_percent(), 100.0));
  note_unexplained_memory(sample);
  if (by_pid_.size() > sample.processes.size() + 2 * kMostEnded) forget_smallest(now);
}

std::vector<ProcessUse> ProcessTotals::processes() const {
  std::vector<ProcessUse> uses;
  uses.reserve(by_pid_.size());
  for (const auto& [pid, use] : by_pid_) uses.push_back(use);
  std::ranges::stable_sort(uses, std::greater(), peak_of);
  return uses;
}

bool ProcessTotals::may_have_missed_job() const {
  return listed_samples_ <= unlisted_samples_ ||
         is_new_peak(used_between_lists_mib_.peak().value_or(0), used_when_listed_mib_.peak().value_or(0));
}

bool ProcessTotals::saw_unidentified_use() const {
  return unexplained_samples_ >= kUnexplainedSamples ||
         std::ranges::any_of(by_pid_, [](const auto& entry) { return !entry.second.identity; });
}

void ProcessTotals::note(const SamplePosition& now, const Process& process) {
  const auto [entry, is_new] = by_pid_.try_emplace(process.pid);
  ProcessUse& use = entry->second;
  if (is_new)
    use = {.pid = process.pid, .seen = {now, now}, .first_mib = process.metrics.number(Field::memory_used_mib)};
  if (process.identity && process.identity != use.identity) use.identity = process.identity;
  use.seen.end = now;
  use.usage.memory_mib.add(process.metrics.number(Field::memory_used_mib));
  use.usage.utilization_percent.add(process.metrics.number(Field::utilization_percent));
  if (process.metrics.number(Field::utilization_percent) >= kWorkingPercent) ++use.working_samples;
  if (is_of_command(use.identity)) extend(command_seen_, now);
}

void ProcessTotals::note_unlisted(const SamplePosition& now, const DeviceSample& sample) {
  // While the command is not listed, the memory may be its own, which the driver has not freed yet.
  if (!command_seen_ || command_seen_->end.sample != now.sample) {
    unlisted_now_ = {};
    return;
  }
  unlisted_now_.add(now, sample);
  if (unlisted_now_.memory_mib() == 0) return;
  if (!unlisted_) unlisted_ = {.seen = {now, now}, .first_mib = unlisted_now_.memory_mib()};
  unlisted_->seen.end = now;
  unlisted_->usage.memory_mib.add(unlisted_now_.memory_mib());
  unlisted_->usage.utilization_percent.add(unlisted_now_.utilization_percent());
  if (unlisted_now_.utilization_percent() >= kWorkingPercent) ++unlisted_->working_samples;
}

void ProcessTotals::note_unexplained_memory(const DeviceSample& sample) {
  const Value used = sample.metrics[Field::memory_used_mib];
  if (!used.number() || used.status() == Status::shared || !sample.processes.empty()) return;
  least_used_mib_ = std::min(least_used_mib_.value_or(*used.number()), *used.number());
  if (*used.number() >= *least_used_mib_ + kUnexplainedMib) ++unexplained_samples_;
}

void ProcessTotals::forget_smallest(const SamplePosition& now) {
  std::vector<ProcessUse> ended = processes();
  std::erase_if(ended, [&](const ProcessUse& use) { return use.seen.end.sample == now.sample; });
  for (; ended.size() > kMostEnded; ended.pop_back()) forgotten_ += by_pid_.erase(ended.back().pid);
}

}  // namespace gpuvane
