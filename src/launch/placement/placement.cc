#include "launch/placement/placement.h"

#include <algorithm>
#include <cmath>

namespace gpuvane {
namespace {

bool computes(const GpuProcess& gpu_process) { return gpu_process.process.may_compute; }

BlockReason lack_of_room(const GpuSlot& slot, const Need& need) {
  if (!slot.trouble.empty()) return BlockReason::trouble;
  // Without figures for its memory, a card can only be taken whole.
  const bool takes_whole = !need.mib || !slot.capacity_mib || slot.admits_one_process;
  if (takes_whole ? !slot.reservations.empty() : slot.is_taken_whole()) return BlockReason::reserved;
  if (takes_whole && slot.unreserved_job_mib >= slot.small_mib()) return BlockReason::in_use;
  if (slot.admits_one_process && std::ranges::any_of(slot.processes, computes)) return BlockReason::in_use;
  if (!need.mib || !slot.capacity_mib) return BlockReason::none;
  if (slot.committed_mib() + *need.mib > *slot.capacity_mib) return BlockReason::memory;
  return need.max_jobs && slot.jobs() >= *need.max_jobs ? BlockReason::jobs : BlockReason::none;
}

bool is_idle(const GpuSlot& slot) { return block_reason_at(slot, {}) == BlockReason::none; }

bool is_held_by(const GpuSlot& slot, const Chooser& chooser) {
  const auto is_own_job = [&](const GpuProcess& gpu_process) {
    return gpu_process.process.identity && gpu_process.process.identity->user == chooser.user &&
           gpu_process.mib() >= slot.small_mib();
  };
  const auto is_own_reservation = [&](const SlotReservation& other) {
    return !other.is_expected && other.entry.uid == chooser.uid;
  };
  return std::ranges::any_of(slot.reservations, is_own_reservation) || std::ranges::any_of(slot.processes, is_own_job);
}

// Keeps count of --max-gpus and --leave-free as slots are taken.
class FairShareTally {
 public:
  FairShareTally(std::span<const GpuSlot> slots, const Chooser& chooser, std::string_view vendor) : chooser_(chooser) {
    for (const GpuSlot& slot : slots) {
      if (slot.device->vendor != vendor) continue;
      held_ += is_held_by(slot, chooser) ? 1 : 0;
      idle_ += is_idle(slot) ? 1 : 0;
    }
  }

  BlockReason take(const GpuSlot& slot) {
    const int held = held_ + (is_held_by(slot, chooser_) ? 0 : 1);
    const int idle = idle_ - (is_idle(slot) ? 1 : 0);
    if (held > chooser_.fair_share.max_gpus.value_or(held)) return BlockReason::max_gpus;
    if (idle < idle_ && idle < chooser_.fair_share.leave_free) return BlockReason::leave_free;
    held_ = held;
    idle_ = idle;
    return BlockReason::none;
  }

 private:
  const Chooser& chooser_;
  int held_ = 0;
  int idle_ = 0;
};

// Slots are tried from the lowest rank up. Small unreserved use counts as none, so that a desktop does not upset the
// order of preference.
std::pair<double, double> rank_of(const GpuSlot& slot, Policy policy) {
  const double committed =
      slot.reservations.empty() && slot.unreserved_job_mib < slot.small_mib() ? 0 : slot.committed_mib();
  if (policy == Policy::spread) return {slot.jobs(), committed};
  if (policy == Policy::pack) return {committed > 0 ? 0 : 1, committed > 0 ? slot.total_mib - committed : 0};
  return {};
}

// Whether a waiting job would have room on the slot once the reservations for which `ends` is true have ended.
template <typename Predicate>
bool fits_after(GpuSlot slot, const Need& need, Predicate ends) {
  std::erase_if(slot.processes, [&](const GpuProcess& gpu_process) { return !slot.is_unreserved(gpu_process); });
  if (std::erase_if(slot.reservations, ends) > 0) slot.utilization = 0;
  return block_reason_at(slot, need) == BlockReason::none;
}

// Marks the cards that are to drain for a waiting job, so that later jobs leave them alone.
void keep_cards_for(const QueueEntry& queued, std::span<GpuSlot> slots, const SlotChoice& choice) {
  std::vector<GpuSlot*> suitable;
  for (const SlotVerdict& verdict : choice.verdicts) {
    if (fits_after(slots[verdict.slot], queued.need, [](const SlotReservation& /*any*/) { return true; }))
      suitable.push_back(&slots[verdict.slot]);
  }
  if (std::ssize(suitable) < queued.need.count) return;
  // Nobody knows when a job will end, so the first guess is the emptiest cards. But their jobs may last for days. So
  // any other card is kept too, once only jobs that started after this one arrived are in its way there.
  std::ranges::stable_sort(suitable, {}, [](const GpuSlot* slot) { return rank_of(*slot, Policy::spread); });
  const auto started_later = [&](const SlotReservation& other) { return other.entry.since > queued.since; };
  int wanted = queued.need.count;
  for (GpuSlot* slot : suitable) {
    if (wanted-- > 0 || fits_after(*slot, queued.need, started_later)) slot->kept_for = queued;
  }
}

// Whether `other` is met by every card that meets `need`. A size and a whole card cannot be compared, because an idle
// card may be too small.
bool asks_no_more(const Need& other, const Need& need) {
  return other.count <= need.count && other.mib.has_value() == need.mib.has_value() &&
         other.mib.value_or(0) <= std::ceil(need.mib.value_or(0)) &&
         other.utilization_limit() >= need.utilization_limit() &&
         (!other.max_jobs || (need.max_jobs && other.max_jobs >= need.max_jobs));
}

}  // namespace

BlockReason block_reason_at(const GpuSlot& slot, const Need& need) {
  if (const BlockReason lack = lack_of_room(slot, need); lack != BlockReason::none) return lack;
  // A MIG instance has no utilization figure.
  if (need.utilization_limit() < kAnyUtilization && !slot.is_mig()) {
    if (!slot.utilization) return BlockReason::unknown_load;
    if (*slot.utilization >= need.utilization_limit()) return BlockReason::busy;
  }
  return slot.kept_for ? BlockReason::queue : BlockReason::none;
}

bool SlotChoice::is_held_back(const Need& need) const {
  const auto has_room = [](const SlotVerdict& verdict) {
    return verdict.reason == BlockReason::none || verdict.reason == BlockReason::max_gpus ||
           verdict.reason == BlockReason::leave_free;
  };
  return chosen.empty() && std::ranges::count_if(verdicts, has_room) >= need.count;
}

SlotChoice choose_slots(std::span<const GpuSlot> slots, std::span<const SlotKey> candidates, const Need& need,
                        const Chooser& chooser) {
  SlotChoice choice;
  for (const SlotKey key : candidates) {
    const auto slot = std::ranges::find(slots, key, &GpuSlot::key);
    if (slot != slots.end()) choice.verdicts.emplace_back(slot - slots.begin(), block_reason_at(*slot, need));
  }
  std::vector<SlotVerdict*> open;
  for (SlotVerdict& verdict : choice.verdicts) {
    // One process can use only one MIG instance.
    const bool is_usable = need.count == 1 || !slots[verdict.slot].is_mig();
    if (is_usable && verdict.reason == BlockReason::none) open.push_back(&verdict);
  }
  if (open.empty()) return choice;

  std::ranges::stable_sort(open, {},
                           [&](const SlotVerdict* verdict) { return rank_of(slots[verdict->slot], need.policy); });
  FairShareTally fair_share(slots, chooser, slots[open.front()->slot].device->vendor);
  for (SlotVerdict* verdict : open) {
    if (std::ssize(choice.chosen) == need.count) return choice;
    verdict->reason = fair_share.take(slots[verdict->slot]);
    if (verdict->reason == BlockReason::none) choice.chosen.push_back(verdict->slot);
  }
  if (std::ssize(choice.chosen) < need.count) choice.chosen.clear();
  return choice;
}

std::vector<SlotKey> within_max_gpus(std::span<const GpuSlot> slots, std::vector<SlotKey> candidates,
                                     const Chooser& chooser) {
  const auto is_held = [&](const GpuSlot& slot) { return is_held_by(slot, chooser); };
  if (!chooser.fair_share.max_gpus || std::ranges::count_if(slots, is_held) < *chooser.fair_share.max_gpus)
    return candidates;
  for (const GpuSlot& slot : slots) {
    if (!is_held(slot)) std::erase(candidates, slot.key);
  }
  return candidates;
}

Rivals find_rivals(std::span<const SlotKey> candidates, const Need& need, std::span<const QueueEntry> ahead) {
  Rivals rivals;
  for (const QueueEntry& queued : ahead) {
    const auto is_awaited = [&](SlotKey key) { return std::ranges::count(queued.shares, key, &SlotShare::slot) > 0; };
    if (std::ranges::none_of(candidates, is_awaited)) continue;
    ++rivals.count;
    if (std::ranges::all_of(candidates, is_awaited) && asks_no_more(queued.need, need)) ++rivals.easier;
    for (const SlotShare& share : queued.shares) {
      if (std::ranges::count(rivals.slots, share.slot) == 0) rivals.slots.push_back(share.slot);
    }
  }
  return rivals;
}

void serve_queue(std::span<GpuSlot> slots, std::span<const QueueEntry> ahead) {
  // For each slot, the job with the lowest --max-jobs-per-gpu among those that are about to start there.
  std::vector<const QueueEntry*> strictest(slots.size());
  for (const QueueEntry& queued : ahead) {
    std::vector<SlotKey> candidates;
    candidates.reserve(queued.shares.size());
    for (const SlotShare& share : queued.shares) candidates.push_back(share.slot);
    const SlotChoice choice = choose_slots(slots, candidates, queued.need);
    if (choice.chosen.empty()) keep_cards_for(queued, slots, choice);
    for (const std::size_t position : choice.chosen) {
      GpuSlot& slot = slots[position];
      slot.reservations.push_back({.entry = {queued}, .mib = queued.need.mib, .is_expected = true});
      const QueueEntry*& strict = strictest[position];
      if (queued.need.max_jobs && (strict == nullptr || queued.need.max_jobs < strict->need.max_jobs)) strict = &queued;
      // One more job on the slot would shut that one out, however much memory is left.
      if (strict != nullptr && slot.jobs() >= strict->need.max_jobs) slot.kept_for = *strict;
    }
  }
}

}  // namespace gpuvane
