#include "launch/placement/placement.h"

#include <algorithm>

namespace gpuvane {
namespace {

BlockReason lack_of_room(const GpuSlot& place, const Need& need) {
  if (!place.trouble.empty()) return BlockReason::trouble;
  // Without figures for its memory, a card can only be taken whole.
  const bool takes_whole = !need.mib || !place.capacity_mib;
  if (takes_whole ? !place.ledger_view.empty() : place.is_taken_whole()) return BlockReason::reserved;
  if (takes_whole) return place.foreign_job_mib < place.small_mib() ? BlockReason::none : BlockReason::in_use;
  if (place.committed_mib() + *need.mib > *place.capacity_mib) return BlockReason::memory;
  return need.max_jobs && place.jobs() >= *need.max_jobs ? BlockReason::jobs : BlockReason::none;
}

bool is_idle(const GpuSlot& place) { return hindrance_at(place, {}) == BlockReason::none; }

bool is_held_by(const GpuSlot& place, const Chooser& chooser) {
  const auto is_own_job = [&](const GpuProcess& tenant) {
    return tenant.process.identity && tenant.process.identity->user == chooser.user &&
           tenant.mib() >= place.small_mib();
  };
  const auto is_own_claim = [&](const Booking& b) { return !b.is_expected && b.claim.uid == chooser.uid; };
  return std::ranges::any_of(place.ledger_view, is_own_claim) || std::ranges::any_of(place.tenants, is_own_job);
}

// Keeps count of --max-gpus and --leave-free as places are taken.
class MannersTally {
 public:
  MannersTally(std::span<const GpuSlot> places, const Chooser& chooser, std::string_view vendor) : chooser_(chooser) {
    for (const GpuSlot& place : places) {
      if (place.device->vendor != vendor) continue;
      held_ += is_held_by(place, chooser) ? 1 : 0;
      idle_ += is_idle(place) ? 1 : 0;
    }
  }

  BlockReason take(const GpuSlot& place) {
    const int held = held_ + (is_held_by(place, chooser_) ? 0 : 1);
    const int idle = idle_ - (is_idle(place) ? 1 : 0);
    if (held > chooser_.manners.max_gpus.value_or(held)) return BlockReason::max_gpus;
    if (idle < idle_ && idle < chooser_.manners.leave_free) return BlockReason::leave_free;
    held_ = held;
    idle_ = idle;
    return BlockReason::none;
  }

 private:
  const Chooser& chooser_;
  int held_ = 0;
  int idle_ = 0;
};

// The lowest goes first. Small users count for nothing, so that a desktop does not upset the order of preference.
std::pair<double, double> rank_of(const GpuSlot& place, Policy policy) {
  const double committed =
      place.ledger_view.empty() && place.foreign_job_mib < place.small_mib() ? 0 : place.committed_mib();
  if (policy == Policy::spread) return {place.jobs(), committed};
  if (policy == Policy::pack) return {committed > 0 ? 0 : 1, committed > 0 ? place.total_mib - committed : 0};
  return {};
}

void keep_cards_for(const Ticket& ticket, std::span<GpuSlot> places, const Choice& choice) {
  std::vector<GpuSlot*> draining;
  for (const Verdict& verdict : choice.verdicts) {
    GpuSlot drained = places[verdict.place];
    if (!drained.ledger_view.empty()) drained.utilization = 0;
    drained.ledger_view.clear();
    std::erase_if(drained.tenants,
                  [&](const GpuProcess& tenant) { return !places[verdict.place].is_stranger(tenant); });
    if (hindrance_at(drained, ticket.need) == BlockReason::none) draining.push_back(&places[verdict.place]);
  }
  if (std::ssize(draining) < ticket.need.count) return;
  // A card that is kept only empties, so the choice settles.
  std::ranges::stable_sort(draining, {}, [](const GpuSlot* place) { return rank_of(*place, Policy::spread); });
  for (GpuSlot* place : std::span(draining).first(ticket.need.count)) place->kept_for = ticket;
}

}  // namespace

BlockReason hindrance_at(const GpuSlot& place, const Need& need) {
  if (const BlockReason lack = lack_of_room(place, need); lack != BlockReason::none) return lack;
  // A MIG instance has no utilization figure.
  if (need.utilization_limit() < kAnyUtilization && !place.is_mig()) {
    if (!place.utilization) return BlockReason::unknown_load;
    if (*place.utilization >= need.utilization_limit()) return BlockReason::busy;
  }
  return place.kept_for ? BlockReason::queue : BlockReason::none;
}

bool Choice::is_held_back(const Need& need) const {
  const auto has_room = [](const Verdict& verdict) {
    return verdict.hindrance == BlockReason::none || verdict.hindrance >= BlockReason::max_gpus;
  };
  return chosen.empty() && std::ranges::count_if(verdicts, has_room) >= need.count;
}

Choice choose_places(std::span<const GpuSlot> places, std::span<const SlotKey> candidates, const Need& need,
                     const Chooser& chooser) {
  Choice choice;
  for (const SlotKey key : candidates) {
    const auto place = std::ranges::find(places, key, &GpuSlot::key);
    if (place != places.end()) choice.verdicts.emplace_back(place - places.begin(), hindrance_at(*place, need));
  }
  std::vector<Verdict*> open;
  for (Verdict& verdict : choice.verdicts) {
    // One process can use only one MIG instance.
    const bool is_usable = need.count == 1 || !places[verdict.place].is_mig();
    if (is_usable && verdict.hindrance == BlockReason::none) open.push_back(&verdict);
  }
  if (open.empty()) return choice;

  std::ranges::stable_sort(open, {},
                           [&](const Verdict* verdict) { return rank_of(places[verdict->place], need.policy); });
  MannersTally manners(places, chooser, places[open.front()->place].device->vendor);
  for (Verdict* verdict : open) {
    if (std::ssize(choice.chosen) == need.count) return choice;
    verdict->hindrance = manners.take(places[verdict->place]);
    if (verdict->hindrance == BlockReason::none) choice.chosen.push_back(verdict->place);
  }
  if (std::ssize(choice.chosen) < need.count) choice.chosen.clear();
  return choice;
}

std::vector<SlotKey> within_max_gpus(std::span<const GpuSlot> places, std::vector<SlotKey> candidates,
                                     const Chooser& chooser) {
  const auto is_held = [&](const GpuSlot& place) { return is_held_by(place, chooser); };
  if (!chooser.manners.max_gpus || std::ranges::count_if(places, is_held) < *chooser.manners.max_gpus)
    return candidates;
  for (const GpuSlot& place : places) {
    if (!is_held(place)) std::erase(candidates, place.key);
  }
  return candidates;
}

void serve_queue(std::span<GpuSlot> places, std::span<const Ticket> ahead) {
  for (const Ticket& ticket : ahead) {
    std::vector<SlotKey> candidates;
    candidates.reserve(ticket.shares.size());
    for (const Share& share : ticket.shares) candidates.push_back(share.place);
    const Choice choice = choose_places(places, candidates, ticket.need);
    if (choice.chosen.empty()) keep_cards_for(ticket, places, choice);
    for (const std::size_t position : choice.chosen) {
      places[position].ledger_view.push_back({.claim = {ticket}, .mib = ticket.need.mib, .is_expected = true});
    }
  }
}

}  // namespace gpuvane
