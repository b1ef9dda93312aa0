#include "launch/placement/decision.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "base/units.h"
#include "launch/ledger/holders.h"

namespace gpuvane {
namespace {

constexpr std::size_t kMostNamed = 2;

// Largest first. Small ones are named only if there is nobody else.
std::vector<const GpuProcess*> notable_strangers(const GpuSlot& place) {
  std::vector<const GpuProcess*> strangers;
  for (const GpuProcess& tenant : place.tenants) {
    if (place.is_stranger(tenant)) strangers.push_back(&tenant);
  }
  std::ranges::stable_sort(strangers, std::greater(), &GpuProcess::mib);
  const auto is_small = [&](const GpuProcess* tenant) { return tenant->mib() < place.small_mib(); };
  if (!place.ledger_view.empty() || !std::ranges::all_of(strangers, is_small)) std::erase_if(strangers, is_small);
  return strangers;
}

std::string occupants_of(const GpuSlot& place) {
  const auto strangers = notable_strangers(place);
  std::vector<std::string> named;
  for (const Booking& booking : place.ledger_view) {
    if (named.size() == kMostNamed) break;
    named.push_back(fmt::format("{}{} {}", booking.mib ? with_unit(booking.mib, "MiB") + ' ' : "",
                                booking.is_expected ? "going to" : "reserved by", describe(holder_of(booking.claim))));
  }
  for (const GpuProcess* stranger : strangers) {
    if (named.size() == kMostNamed) break;
    named.push_back("used by " + describe(holder_of(stranger->process)));
  }
  const std::size_t rest = place.ledger_view.size() + strangers.size() - named.size();
  if (rest > 0) named.push_back(fmt::format("and {} more", rest));
  return fmt::to_string(fmt::join(named, ", "));
}

std::string free_memory_of(const GpuSlot& place) {
  if (!place.capacity_mib) return "idle";
  return with_unit(std::max(*place.capacity_mib - place.committed_mib(), 0.0), "MiB") + " free";
}

std::string reason_at(const GpuSlot& place, BlockReason hindrance, const Decision& decision) {
  const auto with_occupants = [&](const std::string& fact) {
    const std::string occupants = occupants_of(place);
    return occupants.empty() ? fact : fmt::format("{}; {}", fact, occupants);
  };
  switch (hindrance) {
    case BlockReason::none:
      return "fits, " + free_memory_of(place);
    case BlockReason::trouble:
      return place.trouble;
    case BlockReason::reserved:
      return occupants_of(place);
    case BlockReason::in_use:
      return with_occupants(with_unit(place.foreign_job_mib, "MiB") + " in use");
    case BlockReason::memory:
      return with_occupants("only " + free_memory_of(place));
    case BlockReason::jobs:
      return with_occupants(fmt::format("has {} (--max-jobs-per-gpu)", count_of(place.jobs(), "job")));
    case BlockReason::unknown_load:
      return "its utilization is unknown (--max-util 100 would not ask)";
    case BlockReason::busy:
      return with_occupants(
          fmt::format("{} busy (limit {}%)", with_unit(place.utilization, "%"), decision.need.utilization_limit()));
    case BlockReason::queue:
      return fmt::format("kept for {}, who is ahead in the queue", describe(holder_of(*place.kept_for)));
    case BlockReason::max_gpus:
      return fmt::format("you would hold more than {} (--max-gpus)", count_of(*decision.manners.max_gpus, "GPU"));
    case BlockReason::leave_free:
      return fmt::format("fewer than {} would stay idle (--leave-free)", count_of(decision.manners.leave_free, "GPU"));
  }
  return "";
}

std::string line_for(const HostCheck& check) {
  return fmt::format("\n  {}: {} (limit {})", check.subject, check.percent ? with_unit(check.percent, "%") : "unknown",
                     with_unit(check.limit, "%", 1));
}

std::string card_lines(const Decision& decision) {
  std::string lines;
  for (const Verdict& verdict : decision.choice.verdicts) {
    const GpuSlot& place = decision.places[verdict.place];
    lines += fmt::format("\n  {}: {}", place.name(), reason_at(place, verdict.hindrance, decision));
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
  for (const Verdict& verdict : choice.verdicts) {
    const GpuSlot& place = places[verdict.place];
    text += fmt::format("/{}", static_cast<int>(verdict.hindrance));
    if (verdict.hindrance == BlockReason::none) continue;
    for (const Booking& booking : place.ledger_view) text += fmt::format(" {}", booking.claim.id);
    std::vector<int> pids;
    for (const GpuProcess* stranger : notable_strangers(place)) pids.push_back(stranger->process.pid);
    std::ranges::sort(pids);
    text += fmt::format("+{}", fmt::join(pids, " "));
  }
  return text;
}

std::string Decision::awaited() const {
  if (choice.chosen.empty()) return describe_demand(need.count, need.mib);
  return is_pending() ? "the CPU to be measured (--cpu-window)" : "the host's load to fall";
}

std::string Decision::explain_wait() const {
  std::string text = awaited();
  for (const HostCheck& check : host.checks) {
    if (!check.passes()) text += line_for(check);
  }
  return choice.chosen.empty() ? text + card_lines(*this) : text;
}

std::string Decision::explain_all() const {
  std::string text;
  for (const HostCheck& check : host.checks) text += line_for(check);
  return text + card_lines(*this);
}

Result<> check_can_ever_fit(std::span<const GpuSlot> places, std::span<const SlotKey> candidates, const Need& need,
                            const FairShareLimits& manners) {
  if (candidates.empty()) {
    return bad_input("the GPUs to choose from are in MIG mode, where a job gets one instance and needs the mask");
  }
  if (std::ssize(candidates) < need.count) {
    return bad_input("the job asks for {} GPUs, but has only {} to choose from", need.count, candidates.size());
  }
  if (need.count > manners.max_gpus.value_or(need.count)) {
    return bad_input("the job asks for {}, but --max-gpus is {}", count_of(need.count, "GPU"), *manners.max_gpus);
  }
  int large_enough = 0;
  double largest_mib = 0;
  std::string_view vendor;
  for (const GpuSlot& place : places) {
    if (std::ranges::count(candidates, place.key) == 0) continue;
    vendor = place.device->vendor;
    large_enough += !place.capacity_mib || place.capacity_mib >= need.mib ? 1 : 0;
    largest_mib = std::max(largest_mib, place.capacity_mib.value_or(0));
  }
  if (large_enough == 0) {
    return bad_input("the job asks for {}, but the largest GPU that it may use can give {}", with_unit(need.mib, "MiB"),
                     with_unit(largest_mib, "MiB"));
  }
  if (large_enough < need.count) {
    return bad_input("the job asks for {} on each of {} GPUs, but only {} can give that", with_unit(need.mib, "MiB"),
                     need.count, large_enough);
  }
  const auto cards =
      std::ranges::count_if(places, [&](const GpuSlot& place) { return place.device->vendor == vendor; });
  if (need.count + manners.leave_free > cards) {
    return bad_input("the job asks for {} and to leave {} free, but there are only {}", count_of(need.count, "GPU"),
                     manners.leave_free, cards);
  }
  return {};
}

}  // namespace gpuvane
