#include "launch/placement/placement.h"

#include <algorithm>

namespace gpuvane {
namespace {

Hindrance lack_of_room(const Place& place, const Need& need) {
  if (!place.trouble.empty()) return Hindrance::trouble;
  // Without figures for its memory, a card can only be taken whole.
  const bool takes_whole = !need.mib || !place.capacity_mib;
  if (takes_whole ? !place.bookings.empty() : place.is_taken_whole()) return Hindrance::reserved;
  if (takes_whole) return place.foreign_job_mib < place.small_mib() ? Hindrance::none : Hindrance::in_use;
  if (place.committed_mib() + *need.mib > *place.capacity_mib) return Hindrance::memory;
  return need.max_jobs && place.jobs() >= *need.max_jobs ? Hindrance::jobs : Hindrance::none;
}

bool is_idle(const Place& place) { return hindrance_at(place, {}) == Hindrance::none; }

bool is_held_by(const Place& place, const Chooser& chooser) {
  const auto is_own_job = [&](const Tenant& tenant) {
    return tenant.process.identity && tenant.process.identity->user == chooser.user &&
           tenant.mib() >= place.small_mib();
  };
  const auto is_own_claim = [&](const Booking& b) { return !b.is_expected && b.claim.uid == chooser.uid; };
  return std::ranges::any_of(place.bookings, is_own_claim) || std::ranges::any_of(place.tenants, is_own_job);
}

// Keeps count of --max-gpus and --leave-free as places are taken.
class MannersTally {
 public:
  MannersTally(std::span<const Place> places, const Chooser& chooser, std::string_view vendor) : chooser_(chooser) {
    for (const Place& place : places) {
      if (place.device->vendor != vendor) continue;
      held_ += is_held_by(place, chooser) ? 1 : 0;
      idle_ += is_idle(place) ? 1 : 0;
    }
  }

  Hindrance take(const Place& place) {
    const int held = held_ + (is_held_by(place, chooser_) ? 0 : 1);
    const int idle = idle_ - (is_idle(place) ? 1 : 0);
    if (held > chooser_.manners.max_gpus.value_or(held)) return Hindrance::max_gpus;
    if (idle < idle_ && idle < chooser_.manners.leave_free) return Hindrance::leave_free;
    held_ = held;
    idle_ = idle;
    return Hindrance::none;
  }

 private:
  const Chooser& chooser_;
  int held_ = 0;
  int idle_ = 0;
};

// The lowest goes first. Small users count for nothing, so that a desktop does not upset the order of preference.
std::pair<double, double> rank_of(const Place& place, Policy policy) {
  const double committed =
      place.bookings.empty() && place.foreign_job_mib < place.small_mib() ? 0 : place.committed_mib();
  if (policy == Policy::spread) return {place.jobs(), committed};
  if (policy == Policy::pack) return {committed > 0 ? 0 : 1, committed > 0 ? place.total_mib - committed : 0};
  return {};
}

void keep_cards_for(const Ticket& ticket, std::span<Place> places, const Choice& choice) {
  std::vector<Place*> draining;
  for (const Verdict& verdict : choice.verdicts) {
    Place drained = places[verdict.place];
    if (!drained.bookings.empty()) drained.utilization = 0;
    drained.bookings.clear();
    std::erase_if(drained.tenants, [&](const Tenant& tenant) { return !places[verdict.place].is_stranger(tenant); });
    if (hindrance_at(drained, ticket.need) == Hindrance::none) draining.push_back(&places[verdict.place]);
  }
  if (std::ssize(draining) < ticket.need.count) return;
  // A card that is kept only empties, so the choice settles.
  std::ranges::stable_sort(draining, {}, [](const Place* place) { return rank_of(*place, Policy::spread); });
  for (Place* place : std::span(draining).first(ticket.need.count)) place->kept_for = ticket;
}

}  // namespace

Hindrance hindrance_at(const Place& place, const Need& need) {
  if (const Hindrance lack = lack_of_room(place, need); lack != Hindrance::none) return lack;
  // A MIG instance has no utilization figure.
  if (need.utilization_limit() < kAnyUtilization && !place.is_mig()) {
    if (!place.utilization) return Hindrance::unknown_load;
    if (*place.utilization >= need.utilization_limit()) return Hindrance::busy;
  }
  return place.kept_for ? Hindrance::queue : Hindrance::none;
}

bool Choice::is_held_back(const Need& need) const {
  const auto has_room = [](const Verdict& verdict) {
    return verdict.hindrance == Hindrance::none || verdict.hindrance >= Hindrance::max_gpus;
  };
  return chosen.empty() && std::ranges::count_if(verdicts, has_room) >= need.count;
}

Choice choose_places(std::span<const Place> places, std::span<const PlaceKey> candidates, const Need& need,
                     const Chooser& chooser) {
  Choice choice;
  for (const PlaceKey key : candidates) {
    const auto place = std::ranges::find(places, key, &Place::key);
    if (place != places.end()) choice.verdicts.emplace_back(place - places.begin(), hindrance_at(*place, need));
  }
  std::vector<Verdict*> open;
  for (Verdict& verdict : choice.verdicts) {
    // One process can use only one MIG instance.
    const bool is_usable = need.count == 1 || !places[verdict.place].is_mig();
    if (is_usable && verdict.hindrance == Hindrance::none) open.push_back(&verdict);
  }
  if (open.empty()) return choice;

  std::ranges::stable_sort(open, {},
                           [&](const Verdict* verdict) { return rank_of(places[verdict->place], need.policy); });
  MannersTally manners(places, chooser, places[open.front()->place].device->vendor);
  for (Verdict* verdict : open) {
    if (std::ssize(choice.chosen) == need.count) return choice;
    verdict->hindrance = manners.take(places[verdict->place]);
    if (verdict->hindrance == Hindrance::none) choice.chosen.push_back(verdict->place);
  }
  if (std::ssize(choice.chosen) < need.count) choice.chosen.clear();
  return choice;
}

std::vector<PlaceKey> within_max_gpus(std::span<const Place> places, std::vector<PlaceKey> candidates,
                                      const Chooser& chooser) {
  const auto is_held = [&](const Place& place) { return is_held_by(place, chooser); };
  if (!chooser.manners.max_gpus || std::ranges::count_if(places, is_held) < *chooser.manners.max_gpus)
    return candidates;
  for (const Place& place : places) {
    if (!is_held(place)) std::erase(candidates, place.key);
  }
  return candidates;
}

void serve_queue(std::span<Place> places, std::span<const Ticket> ahead) {
  for (const Ticket& ticket : ahead) {
    std::vector<PlaceKey> candidates;
    candidates.reserve(ticket.shares.size());
    for (const Share& share : ticket.shares) candidates.push_back(share.place);
    const Choice choice = choose_places(places, candidates, ticket.need);
    if (choice.chosen.empty()) keep_cards_for(ticket, places, choice);
    for (const std::size_t position : choice.chosen) {
      places[position].bookings.push_back({.claim = {ticket}, .mib = ticket.need.mib, .is_expected = true});
    }
  }
}

}  // namespace gpuvane
