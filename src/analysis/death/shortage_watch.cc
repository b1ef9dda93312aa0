#include "analysis/death/shortage_watch.h"

#include <algorithm>
#include <string>

#include <fmt/format.h>

#include "analysis/death/failed_allocation.h"
#include "analysis/thresholds.h"
#include "base/duration_text.h"
#include "base/units.h"

namespace gpuvane {
namespace {

std::string advice_for_gpu_oom(const Summary& summary) {
  const auto was_the_jobs_alone = [](const GpuSummary* gpu) {
    return gpu->command_use == CommandUse::used &&
           gpu->by_others.memory_mib.peak().value_or(kEmptyCardMib) < kEmptyCardMib;
  };
  std::string advice = "Use a smaller batch, activation checkpointing or lower precision.";
  if (!std::ranges::all_of(gpus_of_job(summary), was_the_jobs_alone))
    advice += " If other processes hold memory on the card, `gpuvane run --mem` waits for one that has room.";
  if (!summary.probe) advice += " For PyTorch, `gpuvane monitor --probe` names the lines that hold the memory.";
  return advice;
}

// An allocator gives its cache back before it fails, so a cache that grew ends no job.
bool could_fill(const Finding& leak, const Scope& scope) {
  const bool is_there =
      leak.gpu == scope.gpu && (!scope.instance || leak.gpu_instance() == scope.instance->gpu_instance);
  return leak.kind == FindingKind::memory_leak && is_there && leak.leak_layer != LeakLayer::cache;
}

const Finding* find_leak_on(const Scope& scope, const Summary& summary) {
  const auto leak =
      std::ranges::find_if(summary.findings, [&](const Finding& each) { return could_fill(each, scope); });
  return leak != summary.findings.end() ? &*leak : nullptr;
}

// A request far beyond what has leaked would have failed anyway.
const Finding* find_leak_behind(const FailedAllocation& failure, const Scope& scope, const Summary& summary) {
  constexpr double kLeakedPerGrowth = 2;  // the growth that was judged may leave out how the leak began
  const AllocatorReading& allocator = failure.allocator;
  const double unused_mib = std::max(allocator.reserved_mib.value_or(0) - allocator.allocated_mib, 0.0);
  const auto found = std::ranges::find_if(summary.findings, [&](const Finding& leak) {
    const double leaked_mib = kLeakedPerGrowth * leak.weight;
    return could_fill(leak, scope) &&
           (!failure.free_mib || leaked_mib + unused_mib + *failure.free_mib >= failure.requested_mib);
  });
  return found != summary.findings.end() ? &*found : nullptr;
}

}  // namespace

void ShortageWatch::add(Duration time, const DeviceSample& sample) {
  const auto add_memory = [&](MemoryClimb& memory, const Metrics& metrics) {
    auto used = metrics.number(Field::memory_used_mib);
    if (auto capacity = capacity_mib(metrics); used && capacity) memory.add(time, *used, *capacity);
  };
  if (sample.index() >= std::ssize(cards_)) cards_.resize(sample.index() + 1);
  Card& card = cards_[sample.index()];
  add_memory(card.memory, sample.metrics);
  card.instances.update(
      sample, [](const Scope& /*scope*/) { return MemoryClimb(); },
      [&](MemoryClimb& memory, const Instance& instance) { add_memory(memory, instance.metrics); });
}

std::vector<ShortageWatch::Memory> ShortageWatch::memories_of_job(const Summary& summary) const {
  std::vector<Memory> memories;
  for (const GpuSummary* gpu : gpus_of_job(summary)) {
    const Card& card = cards_.at(gpu->device.index);
    if (gpu->instances.empty())
      memories.push_back({Scope{gpu->device.index}, &card.memory, gpu->leak_verdict == LeakVerdict::leak});
    for (const auto& [scope, memory] : card.instances.entries()) {
      const auto instance = std::ranges::find(gpu->instances, *scope.instance, &InstanceSummary::identity);
      if (instance != gpu->instances.end() && instance->is_covered())
        memories.push_back({scope, &memory, instance->leak_verdict == LeakVerdict::leak});
    }
  }
  return memories;
}

Finding ShortageWatch::explain_shortage(const JobFailure& failure, const ProbeEvidence::Shortage& shortage,
                                        std::string_view doubt) const {
  Finding finding = death_by(DeathCause::gpu_oom, fmt::format("The job {}ran out of GPU memory", doubt));
  finding.advice = advice_for_gpu_oom(failure.summary);
  blame_process(shortage, finding);
  std::vector<Memory> memories = memories_of_job(failure.summary);
  if (const auto gpu = shortage.failure.allocator.gpu)
    std::erase_if(memories, [&](const Memory& memory) { return memory.scope.gpu != *gpu; });
  const Finding* leak = nullptr;
  std::optional<double> capacity;
  if (memories.size() == 1) {
    const auto& [scope, readings, has_leaked] = memories.front();
    finding.gpu = scope.gpu;
    finding.instance = scope.instance;
    finding.message = fmt::format("The job {}ran out of memory on {}", doubt, scope.name());
    if (has_leaked) leak = find_leak_behind(shortage.failure, scope, failure.summary);
    if (readings->capacity_mib() > 0) capacity = readings->capacity_mib();
  }
  explain_failed_allocation(shortage.failure, leak, capacity, finding);
  return finding;
}

std::optional<Finding> ShortageWatch::blame_failed_allocation(const JobFailure& failure,
                                                              const ProbeEvidence& probe) const {
  if (!blames_gpu_memory(failure.error) || failure.has_telling_signal()) return std::nullopt;
  const auto* const shortage = probe.find_shortage(failure.time, failure.error, failure.raised);
  return shortage != nullptr ? std::optional(explain_shortage(failure, *shortage, "")) : std::nullopt;
}

// Many programs catch every error only to log it and exit.
std::optional<Finding> ShortageWatch::blame_caught_allocation(const JobFailure& failure,
                                                              const ProbeEvidence& probe) const {
  if (failure.has_telling_signal() || !(failure.error.empty() || is_relayed_error(failure.error))) return std::nullopt;
  const auto* const shortage = probe.find_last_act(failure.time);
  if (shortage == nullptr) return std::nullopt;
  Finding finding = explain_shortage(failure, *shortage, "probably ");
  finding.evidence += " The process caught the error, but ended at once.";
  return finding;
}

std::optional<Finding> ShortageWatch::blame_memory_message(const JobFailure& failure) const {
  if (!blames_gpu_memory(failure.error) || failure.has_telling_signal()) return std::nullopt;
  Finding finding = death_by(DeathCause::gpu_oom, "The job ran out of GPU memory");
  finding.cause = "It asked for more than was free.";
  finding.advice = advice_for_gpu_oom(failure.summary);
  // The message numbers the cards as the job sees them, and the allocation that failed shows in no sample.
  std::vector<Memory> memories = memories_of_job(failure.summary);
  if (memories.size() > 1) {
    std::erase_if(memories, [&](const Memory& memory) {
      return memory.readings->peak_mib(failure.time) < kNearlyFull * memory.readings->capacity_mib();
    });
  }
  if (memories.size() != 1 || memories.front().readings->capacity_mib() <= 0) return finding;
  const auto& [scope, readings, has_leaked] = memories.front();
  finding.gpu = scope.gpu;
  finding.instance = scope.instance;
  finding.message = "The job ran out of memory on " + scope.name();
  if (const Finding* const leak = has_leaked ? find_leak_on(scope, failure.summary) : nullptr) {
    finding.cause = "Its memory leaked until too little was free.";
    finding.advice = advice_for_fatal_leak(*leak);
  }
  finding.evidence =
      fmt::format("The last samples showed up to {} of {} in use.", format_number(readings->peak_mib(failure.time), 0),
                  describe_mib(readings->capacity_mib()));
  return finding;
}

std::optional<Finding> ShortageWatch::blame_memory_climb(const JobFailure& failure) const {
  if (failure.has_telling_signal() || !failure.may_be_of_gpu()) return std::nullopt;
  for (const auto& [scope, readings, has_leaked] : memories_of_job(failure.summary)) {
    const double capacity = readings->capacity_mib();
    const double peak = readings->peak_mib(failure.time);
    const auto climb = readings->climb_to_limit(failure.time);
    // A caching allocator lives on for a while after a leak has filled the card.
    const bool is_full_of_leak = has_leaked && capacity > 0 && peak >= kNearlyFull * capacity;
    if (!climb && !is_full_of_leak) continue;
    Finding finding = death_by(DeathCause::gpu_oom, "The job probably ran out of memory on " + scope.name());
    finding.gpu = scope.gpu;
    finding.instance = scope.instance;
    finding.cause = fmt::format("Memory {} until the {} was full.", has_leaked ? "leaked" : "grew", scope.noun());
    const Finding* const leak = has_leaked ? find_leak_on(scope, failure.summary) : nullptr;
    finding.advice = leak != nullptr ? advice_for_fatal_leak(*leak) : advice_for_gpu_oom(failure.summary);
    finding.evidence = fmt::format(
        "Just before the end, memory in use {}{} of {}.",
        climb ? fmt::format("rose in {} from {} to ", format_duration(climb->length), format_number(climb->from_mib, 0))
              : "had reached ",
        format_number(peak, 0), describe_mib(capacity));
    return finding;
  }
  return std::nullopt;
}

}  // namespace gpuvane
