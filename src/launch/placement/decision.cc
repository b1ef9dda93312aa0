#include "launch/placement/decision.h"

#include <algorithm>
#include <set>

#include <fmt/ranges.h>

#include "base/text.h"
#include "base/units.h"
#include "launch/ledger/holders.h"

namespace gpuvane {
namespace {

constexpr std::size_t kMostNamed = 2;

// The unreserved processes worth naming, largest first. Small ones are named only if nothing else is on the slot.
std::vector<const GpuProcess*> notable_unreserved(const GpuSlot& slot) {
  std::vector<const GpuProcess*> unreserved;
  for (const GpuProcess& gpu_process : slot.processes) {
    if (slot.is_unreserved(gpu_process)) unreserved.push_back(&gpu_process);
  }
  std::ranges::stable_sort(unreserved, std::greater(), &GpuProcess::mib);
  const auto is_small = [&](const GpuProcess* gpu_process) { return gpu_process->mib() < slot.small_mib(); };
  if (!slot.reservations.empty() || !std::ranges::all_of(unreserved, is_small)) std::erase_if(unreserved, is_small);
  return unreserved;
}

std::string occupants_of(const GpuSlot& slot, const ProcFs& processes) {
  const auto unreserved = notable_unreserved(slot);
  std::vector<std::string> named;
  for (const SlotReservation& reservation : slot.reservations) {
    if (named.size() == kMostNamed) break;
    named.push_back(fmt::format("{}{} {}", reservation.mib ? with_unit(reservation.mib, "MiB") + ' ' : "",
                                reservation.is_expected ? "going to" : "reserved by",
                                describe(holder_of(reservation.entry, processes))));
  }
  for (const GpuProcess* other : unreserved) {
    if (named.size() == kMostNamed) break;
    named.push_back("used by " + describe(holder_of(other->process)));
  }
  const std::size_t rest = slot.reservations.size() + unreserved.size() - named.size();
  if (rest > 0) named.push_back(fmt::format("and {} more", rest));
  return fmt::to_string(fmt::join(named, ", "));
}

std::string free_memory_of(const GpuSlot& slot) {
  if (!slot.capacity_mib) return "idle";
  return with_unit(std::max(*slot.capacity_mib - slot.committed_mib(), 0.0), "MiB") + " free";
}

std::string reason_at(const GpuSlot& slot, BlockReason reason, const Decision& decision, const ProcFs& processes) {
  const auto with_occupants = [&](const std::string& fact) {
    const std::string occupants = occupants_of(slot, processes);
    return occupants.empty() ? fact : fmt::format("{}; {}", fact, occupants);
  };
  switch (reason) {
    case BlockReason::none:
      return "fits, " + free_memory_of(slot);
    case BlockReason::trouble:
      return slot.trouble;
    case BlockReason::reserved:
      return occupants_of(slot, processes);
    case BlockReason::in_use:
      return with_occupants(with_unit(slot.unreserved_job_mib, "MiB") + " in use" +
                            (slot.admits_one_process ? ", in exclusive compute mode" : ""));
    case BlockReason::memory:
      return with_occupants("only " + free_memory_of(slot));
    case BlockReason::jobs:
      return with_occupants(fmt::format("has {} (--max-jobs-per-gpu)", count_of(slot.jobs(), "job")));
    case BlockReason::unknown_load:
      return "its utilization is unknown (--max-util 100 would not ask)";
    case BlockReason::busy:
      return with_occupants(
          fmt::format("{} busy (limit {}%)", with_unit(slot.utilization, "%"), decision.need.utilization_limit()));
    case BlockReason::queue:
      return fmt::format("kept for {}, who is ahead in the queue", describe(holder_of(*slot.kept_for, processes)));
    case BlockReason::max_gpus:
      return fmt::format("you would hold more than {} (--max-gpus)", count_of(*decision.fair_share.max_gpus, "GPU"));
    case BlockReason::leave_free:
      return fmt::format("fewer than {} would stay idle (--leave-free)",
                         count_of(decision.fair_share.leave_free, "GPU"));
  }
  return "";
}

// Empty if the reason is not one of the job's own limits.
std::string_view option_behind(BlockReason reason) {
  if (reason == BlockReason::busy || reason == BlockReason::unknown_load) return "--max-util";
  if (reason == BlockReason::jobs) return "--max-jobs-per-gpu";
  if (reason == BlockReason::max_gpus) return "--max-gpus";
  return reason == BlockReason::leave_free ? "--leave-free" : "";
}

std::string line_for(const HostCheck& check) {
  return fmt::format("\n  {}: {} (limit {})", check.subject, check.percent ? with_unit(check.percent, "%") : "unknown",
                     with_unit(check.limit, "%", 1));
}

std::string card_lines(const Decision& decision, const ProcFs& processes) {
  std::string lines;
  for (const SlotVerdict& verdict : decision.choice.verdicts) {
    const GpuSlot& slot = decision.slots[verdict.slot];
    lines += fmt::format("\n  {}: {}", slot.name(), reason_at(slot, verdict.reason, decision, processes));
  }
  return lines;
}

}  // namespace

std::string Decision::signature() const {
  std::string text;
  for (const HostCheck& check : host.checks) {
    if (!check.passes()) text += check.subject;
  }
  if (!choice.chosen.empty()) return text;
  for (const SlotVerdict& verdict : choice.verdicts) {
    const GpuSlot& slot = slots[verdict.slot];
    text += fmt::format("/{}", static_cast<int>(verdict.reason));
    if (verdict.reason == BlockReason::none) continue;
    for (const SlotReservation& reservation : slot.reservations) text += fmt::format(" {}", reservation.entry.id);
    std::vector<int> pids;
    for (const GpuProcess* other : notable_unreserved(slot)) pids.push_back(other->process.pid);
    std::ranges::sort(pids);
    text += fmt::format("+{}", fmt::join(pids, " "));
  }
  return text;
}

std::string Decision::awaited() const {
  if (choice.chosen.empty()) return describe_demand(need.count, need.mib);
  return is_pending() ? "the CPU to be measured (--cpu-window)" : "the host's load to fall";
}

std::string Decision::summarize_wait() const {
  if (!choice.chosen.empty()) return awaited();
  std::vector<std::string> obstacles;
  std::set<std::string_view> options;
  for (const SlotVerdict& verdict : choice.verdicts) {
    const GpuSlot& slot = slots[verdict.slot];
    if (verdict.reason == BlockReason::trouble)
      obstacles.push_back(fmt::format("{}: {}", slot.name(), split(slot.trouble, ':').front()));
    if (const std::string_view option = option_behind(verdict.reason); !option.empty()) options.insert(option);
  }
  if (!options.empty()) obstacles.push_back(fmt::format("held back by {}", fmt::join(options, ", ")));
  return obstacles.empty() ? awaited() : fmt::format("{} ({})", awaited(), fmt::join(obstacles, "; "));
}

std::string Decision::explain_wait(const ProcFs& processes) const {
  std::string text = awaited();
  for (const HostCheck& check : host.checks) {
    if (!check.passes()) text += line_for(check);
  }
  return choice.chosen.empty() ? text + card_lines(*this, processes) : text;
}

std::string Decision::explain_all(const ProcFs& processes) const {
  std::string text;
  for (const HostCheck& check : host.checks) text += line_for(check);
  return text + card_lines(*this, processes);
}

Result<> check_can_ever_fit(std::span<const GpuSlot> slots, std::span<const SlotKey> candidates, const Need& need,
                            const FairShareLimits& fair_share) {
  if (candidates.empty()) {
    return bad_input("the GPUs to choose from are in MIG mode, where a job gets one instance and needs the mask");
  }
  if (std::ssize(candidates) < need.count) {
    return bad_input("the job asks for {} GPUs, but has only {} to choose from", need.count, candidates.size());
  }
  if (need.count > fair_share.max_gpus.value_or(need.count)) {
    return bad_input("the job asks for {}, but --max-gpus is {}", count_of(need.count, "GPU"), *fair_share.max_gpus);
  }
  int large_enough = 0;
  double largest_mib = 0;
  std::string_view vendor;
  for (const GpuSlot& slot : slots) {
    if (std::ranges::count(candidates, slot.key) == 0) continue;
    vendor = slot.device->vendor;
    large_enough += !slot.capacity_mib || slot.capacity_mib >= need.mib ? 1 : 0;
    largest_mib = std::max(largest_mib, slot.capacity_mib.value_or(0));
  }
  if (large_enough == 0) {
    return bad_input("the job asks for {}, but the largest GPU that it may use can give {}", with_unit(need.mib, "MiB"),
                     with_unit(largest_mib, "MiB"));
  }
  if (large_enough < need.count) {
    return bad_input("the job asks for {} on each of {} GPUs, but only {} can give that", with_unit(need.mib, "MiB"),
                     need.count, large_enough);
  }
  const auto cards = std::ranges::count_if(slots, [&](const GpuSlot& slot) { return slot.device->vendor == vendor; });
  if (need.count + fair_share.leave_free > cards) {
    return bad_input("the job asks for {} and to leave {} free, but there are only {}", count_of(need.count, "GPU"),
                     fair_share.leave_free, cards);
  }
  return {};
}

}  // namespace gpuvane
