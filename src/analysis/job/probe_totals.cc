#include "analysis/job/probe_totals.h"

#include <algorithm>

#include "analysis/job/job_processes.h"

namespace gpuvane {
namespace {

constexpr std::size_t kMostAllocators = 1024;
constexpr std::size_t kMostProblems = 16;

double mib_of_lines(const std::vector<LineMemory>& lines) {
  double mib = 0;
  for (const LineMemory& line : lines) mib += line.mib;
  return mib;
}

}  // namespace

std::optional<int> card_of(const AllocatorReading& reading, std::span<const DeviceSample> cards) {
  if (reading.gpu) return reading.gpu;
  const auto lists_it = [&](const DeviceSample& card) {
    return std::ranges::any_of(card.processes, [&](const Process& process) {
      return process.pid == reading.pid && is_of_command(process.identity);
    });
  };
  if (std::ranges::count_if(cards, lists_it) != 1) return std::nullopt;
  return std::ranges::find_if(cards, lists_it)->index();
}

void ProbeTotals::add(const ProbeReports& reports, const Frame* frame) {
  if (!summary_) summary_.emplace();
  for (const FailedAllocation& failure : reports.failures) ++add_reading(failure.allocator, frame).failures;
  for (const AllocatorReading& reading : reports.allocators) add_reading(reading, frame);
  std::vector<std::string>& problems = summary_->problems;
  for (const std::string& problem : reports.problems) {
    if (problems.size() < kMostProblems && std::ranges::count(problems, problem) == 0) problems.push_back(problem);
  }
}

AllocatorUse& ProbeTotals::add_reading(const AllocatorReading& reading, const Frame* frame) {
  const Key key{reading.pid, reading.gpu, reading.framework};
  if (allocators_.size() == kMostAllocators && !allocators_.contains(key)) {
    allocators_.erase(
        std::ranges::min_element(allocators_, {}, [](const auto& entry) { return entry.second.allocated_mib.peak(); }));
    ++summary_->forgotten_allocators;
  }
  AllocatorUse& use = allocators_[key];
  use.pid = reading.pid;
  use.framework = reading.framework;
  if (!use.gpu) use.gpu = frame != nullptr ? card_of(reading, frame->gpus) : reading.gpu;
  if (use.gpu) cards_.insert(*use.gpu);
  if (const JobProcess* process = frame != nullptr && frame->job ? find_process(*frame->job, reading.pid) : nullptr) {
    use.name = process->identity->name;
    use.rank = process->rank;
  }
  use.allocated_mib.add(reading.allocated_mib);
  use.reserved_mib.add(reading.reserved_mib);
  use.fragmented_mib.add(reading.fragmented_mib);
  use.retries = std::max(use.retries, reading.retries);
  if (reading.lines && (!use.lines || mib_of_lines(*reading.lines) >= mib_of_lines(*use.lines)))
    use.lines = reading.lines;
  return use;
}

std::optional<ProbeSummary> ProbeTotals::finish() const {
  std::optional<ProbeSummary> summary = summary_;
  if (!summary) return summary;
  for (const auto& [key, use] : allocators_) summary->allocators.push_back(use);
  std::ranges::stable_sort(summary->allocators, {}, &AllocatorUse::gpu);
  return summary;
}

}  // namespace gpuvane
