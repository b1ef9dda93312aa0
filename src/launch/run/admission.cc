#include "launch/run/admission.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "host/host.h"
#include "launch/placement/rotation.h"
#include "launch/random.h"

namespace gpuvane {
namespace {

// After a change the next may follow soon, as when a driver frees a dead job's memory, so pauses start short.
constexpr Duration kShortestPause = 5ms;
constexpr Duration kLongestPause = 400ms;
constexpr Duration kLongestWatchedPause = 700ms;  // when every claim ends with a process that we can watch

// A new reason to wait is said once it has lasted this long.
constexpr Duration kSettleTime = 300ms;

std::optional<std::string> inherited_variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

}  // namespace

Admission::Admission(const Request& request, HostLimitChecker gates, OccupancyReader surveyor, Candidates candidates,
                     Lease ticket)
    : request_(request),
      user_(request.manners.max_gpus ? user_name(geteuid()) : ""),
      gates_(std::move(gates)),
      surveyor_(std::move(surveyor)),
      candidates_(std::move(candidates)),
      queue_(std::move(ticket)) {}

Result<Admission> Admission::open(Engine& engine, const Request& request, const FieldSet& more_fields) {
  HostLimitChecker gates(request.host, engine.platform().root, system_clock().steady());
  auto ledger = Ledger::open();
  if (!ledger) return propagate(ledger);
  auto ticket = open_lease();
  if (!ticket) return propagate(ticket);
  OccupancyReader surveyor(engine, std::move(*ledger), more_fields);
  surveyor.ignore_own_ancestors();
  if (const auto read = surveyor.glance(); !read) return propagate(read);
  auto candidates = Candidates::find(request, surveyor.frame(), !engine.forbidden().empty(), inherited_variable);
  if (!candidates) return propagate(candidates);

  Admission admission(request, std::move(gates), std::move(surveyor), std::move(*candidates), std::move(*ticket));
  const auto& places = admission.decision_.places = admission.places();
  admission.keys_ = admission.candidates_.keys(places);
  if (const auto fits = check_can_ever_fit(places, admission.keys_, request.need, request.manners); !fits)
    return propagate(fits);
  return admission;
}

Result<> Admission::decide(const Need& need) {
  const SteadyTime now = system_clock().steady();
  // Before the ledger is read, so that little time passes between that and a claim.
  const bool had_room = decision_.choice.verdicts.empty() || !decision_.choice.chosen.empty();
  HostVerdict host = gates_.check(now, had_room);
  if (const auto read = surveyor_.glance(); !read) return read;

  decision_ = {.need = need, .manners = request_.manners, .places = places(), .host = std::move(host)};
  keys_ = candidates_.keys(decision_.places);
  std::vector<SlotKey> order = keys_;
  if (need.policy == Policy::round_robin) rotate_past_last(order);
  std::vector<Ticket> ahead = queue_.ahead(surveyor_.entries().tickets);
  // Those who wait for the job that we are part of cannot go before us.
  for (Ticket& ticket : ahead)
    std::erase_if(ticket.shares, [&](const Share& share) { return surveyor_.is_ours_already(share.place); });
  serve_queue(decision_.places, ahead);
  decision_.choice = choose_places(decision_.places, order, need, chooser());
  if (!had_room && !decision_.choice.chosen.empty()) decision_.host = gates_.check(system_clock().steady(), true);
  return {};
}

Result<std::optional<Grant>> Admission::try_to_claim(const Need& need, Lease& lease) {
  if (const auto decided = decide(need); !decided) return propagate(decided);
  if (decision_.allows_start()) {
    const auto held = claim_and_check(lease);
    if (held && *held) {
      Grant grant{.assignment = assignment()};
      for (const std::size_t position : decision_.choice.chosen) grant.places.push_back(decision_.places[position]);
      if (need.policy == Policy::round_robin) remember_last(grant.places.back().key);
      queue_.leave();
      collisions_ = 0;
      next_pause_ = {};
      return grant;
    }
    lease.release();
    if (!held) return propagate(held);
    // Rivals that saw each other have all stepped back, and must not all return at once.
    constexpr int kMostDoublings = 7;
    next_pause_ = Duration(1 + random_below(2000U << std::min(collisions_++, kMostDoublings)));
  } else {
    collisions_ = 0;
  }
  // A job that could not use a free card must not keep others from it.
  const bool is_blocked_elsewhere = decision_.host.is_refusal() || decision_.choice.is_held_back(need);
  const auto awaited =
      is_blocked_elsewhere ? std::vector<SlotKey>() : within_max_gpus(decision_.places, keys_, chooser());
  const auto stayed = queue_.stay(need, awaited, surveyor_.entries().tickets);
  return stayed.map([] { return std::optional<Grant>(); });
}

Result<bool> Admission::claim_and_check(Lease& lease) {
  std::ranges::sort(decision_.choice.chosen);
  std::vector<Share> shares;
  std::vector<SlotKey> keys;
  std::vector<int> gpus;
  for (const std::size_t position : decision_.choice.chosen) {
    const GpuSlot& place = decision_.places[position];
    shares.push_back({place.key, decision_.need.mib});
    keys.push_back(place.key);
    gpus.push_back(place.gpu());
  }
  if (const auto read = lease.claim(shares).and_then([&] { return surveyor_.confirm(gpus); }); !read)
    return propagate(read);

  Need need = decision_.need;
  need.policy = Policy::first;
  decision_.places = places(lease.id());
  decision_.choice = choose_places(decision_.places, keys, need, chooser());
  return !decision_.choice.chosen.empty();
}

void Admission::pause(std::optional<SteadyTime> latest, std::span<const int> descriptors) {
  std::vector<int> pids;
  for (const Claim& claim : surveyor_.entries().claims)
    pids.push_back(claim.keeper != 0 ? claim.keeper : claim.launcher);
  exits_.watch(pids);
  // A launcher that keeps its own claim lives on after it.
  const auto is_watched = [&](const Claim& claim) {
    return claim.keeper != claim.launcher && exits_.is_watching(claim.keeper);
  };
  const Duration longest =
      std::ranges::all_of(surveyor_.entries().claims, is_watched) ? kLongestWatchedPause : kLongestPause;

  const SteadyTime now = system_clock().steady();
  if (next_pause_ == 0s) next_pause_ = kShortestPause;
  SteadyTime end = now + std::min(next_pause_, longest);
  if (decision_.is_pending()) end = std::min(now + kLongestPause, *decision_.host.measuring_until);
  const bool has_changed = exits_.wait(std::min(end, latest.value_or(end)) - now, descriptors);
  next_pause_ = has_changed ? kShortestPause : std::clamp(2 * next_pause_, kShortestPause, longest);
}

bool Admission::is_undecided() const {
  // Failing again and again is no race, but a card that changes its answer.
  constexpr int kMostCollisions = 10;
  return decision_.is_pending() || (collisions_ > 0 && collisions_ < kMostCollisions);
}

std::optional<std::string> Admission::news() {
  if (is_undecided()) return std::nullopt;
  const SteadyTime now = system_clock().steady();
  if (std::string signature = decision_.signature(); signature != seen_) {
    seen_ = std::move(signature);
    seen_since_ = now;
  }
  if (seen_ == said_ || (!said_.empty() && now - seen_since_ < kSettleTime)) return std::nullopt;
  said_ = seen_;
  return decision_.explain_wait();
}

Assignment Admission::assignment() const {
  std::vector<const GpuSlot*> chosen;
  chosen.reserve(decision_.choice.chosen.size());
  for (const std::size_t position : decision_.choice.chosen) chosen.push_back(&decision_.places[position]);
  std::ranges::sort(chosen);
  return candidates_.assign(chosen);
}

std::optional<double> Admission::largest_claim_mib(int count) const {
  std::vector<double> sizes;
  for (const GpuSlot& place : decision_.places) {
    if (place.capacity_mib && std::ranges::count(keys_, place.key) > 0)
      sizes.push_back(*place.capacity_mib - place.small_mib());
  }
  std::ranges::sort(sizes, std::greater());
  return std::ssize(sizes) >= count ? std::optional(sizes[count - 1]) : std::nullopt;
}

std::vector<GpuSlot> Admission::places(std::optional<EntryId> ours) {
  std::vector<GpuSlot> places = surveyor_.places(ours);
  for (GpuSlot& place : places) {
    // Less one: that rule already skips a card which the claim would fill exactly.
    if (request_.shell_rule && place.capacity_mib)
      place.capacity_mib = request_.shell_rule->total_mib.value_or(place.total_mib) - 1;
  }
  return places;
}

Chooser Admission::chooser() const { return {request_.manners, geteuid(), user_}; }

Result<std::optional<Grant>> wait_for_grant(Admission& admission, const Need& need, Lease& lease,
                                            const Patience& patience) {
  std::optional<SteadyTime> deadline;
  if (patience.timeout) deadline = system_clock().steady() + *patience.timeout;
  while (!patience.keep_waiting || patience.keep_waiting()) {
    auto grant = admission.try_to_claim(need, lease);
    if (!grant || *grant) return grant;
    // Even `--timeout 0` gets a whole look.
    const bool is_undecided = admission.is_undecided();
    if (!is_undecided && deadline && system_clock().steady() >= *deadline) break;
    if (const auto news = patience.on_news ? admission.news() : std::nullopt) patience.on_news(*news);
    admission.pause(is_undecided ? std::nullopt : deadline);
  }
  admission.withdraw();
  return std::nullopt;
}

}  // namespace gpuvane
