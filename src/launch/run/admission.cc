#include "launch/run/admission.h"

#include <unistd.h>

#include <algorithm>

#include "base/units.h"
#include "host/host.h"
#include "launch/placement/rotation.h"
#include "launch/random.h"

namespace gpuvane {
namespace {

// One change is often soon followed by another, as when a driver frees a dead job's memory. So the pauses between tries
// start short, and double.
constexpr Duration kShortestPause = 5ms;
constexpr Duration kLongestPause = 400ms;
// This longer limit applies when every reservation ends with a process whose end wakes us.
constexpr Duration kLongestWatchedPause = 700ms;

// A launcher behind easier jobs sleeps this long for each of them, so it wakes sooner as its turn comes nearer.
constexpr Duration kPausePerEasierJob = 25ms;
// It still reads the cards now and then, in case those jobs cannot start for a reason that the ledger does not show.
constexpr Duration kReadingPeriodPerEasierJob = 20s;
// A launcher that may be able to pass the jobs ahead reads the cards this often, and at each try for a moment after a
// reservation or one of those jobs has come or gone.
constexpr Duration kReadingPeriodPerRival = 1s;
constexpr Duration kAlertTime = 500ms;

// A new reason for waiting is reported only once it has lasted this long.
constexpr Duration kSettleTime = 300ms;

}  // namespace

Admission::Admission(const LaunchRequest& request, HostLimitChecker host_limits, OccupancyReader occupancy,
                     HealthReader health, Candidates candidates, LedgerHandle queue_handle,
                     const LaunchContext& context)
    : context_(context),
      request_(request),
      user_(request.fair_share.max_gpus ? user_name(geteuid()) : ""),
      host_limits_(std::move(host_limits)),
      occupancy_(std::move(occupancy)),
      health_(std::move(health)),
      candidates_(std::move(candidates)),
      queue_(std::move(queue_handle), context) {}

Result<Admission> Admission::open(Engine& engine, const LaunchRequest& request, const LaunchContext& context,
                                  const FieldSet& more_fields) {
  HostLimitChecker host_limits(request.host, engine.platform().root, context.steady());
  auto ledger = Ledger::open();
  if (!ledger) return propagate(ledger);
  auto queue_handle = open_ledger_handle();
  if (!queue_handle) return propagate(queue_handle);
  OccupancyReader occupancy(engine, std::move(*ledger), context.processes(), more_fields);
  occupancy.ignore_own_ancestors(context.processes());
  if (const auto read = occupancy.find_slots(); !read) return propagate(read);
  auto candidates = Candidates::find(request, occupancy.frame(), !engine.forbidden().empty(), inherited_variable);
  if (!candidates) return propagate(candidates);

  Admission admission(request, std::move(host_limits), std::move(occupancy), HealthReader(engine),
                      std::move(*candidates), std::move(*queue_handle), context);
  const auto& slots = admission.decision_.slots = admission.slots();
  admission.keys_ = admission.candidates_.keys(slots);
  if (const auto fits = check_can_ever_fit(slots, admission.keys_, request.need, request.fair_share); !fits)
    return propagate(fits);
  return admission;
}

void Admission::watch_all_cards() {
  watches_all_cards_ = true;
  occupancy_.watch_all();
}

void Admission::leave_out(std::vector<SlotKey> keys) {
  candidates_.leave_out(std::move(keys));
  std::vector<SlotKey> left = candidates_.keys(decision_.slots);
  if (left != keys_) cards_read_.reset();
  keys_ = std::move(left);
}

Result<> Admission::decide(const Need& need) {
  return read_queue(need).and_then([&] { return read_cards_and_decide(need); });
}

std::vector<QueueEntry> Admission::entries_ahead() {
  std::vector<QueueEntry> ahead = queue_.ahead(occupancy_.entries());
  // If we run inside a job, those who wait for its cards are waiting for us to end. They cannot go before us.
  for (QueueEntry& queued : ahead)
    std::erase_if(queued.shares, [&](const SlotShare& share) { return occupancy_.is_ours_already(share.slot); });
  return ahead;
}

Result<> Admission::read_queue(const Need& need) {
  if (const auto read = occupancy_.read_ledger(); !read) return read;
  const std::vector<QueueEntry> ahead = entries_ahead();
  rivals_ = find_rivals(keys_, need, ahead);

  std::vector<EntryId> ids;
  for (const ReservationEntry& reservation : occupancy_.entries().reservations) ids.push_back(reservation.id);
  for (const QueueEntry& queued : ahead) ids.push_back(queued.id);
  if (ids != known_entries_) entries_changed_ = context_.steady();
  known_entries_ = std::move(ids);
  return {};
}

bool Admission::is_reading_due() const {
  if (!cards_read_ || is_undecided()) return true;
  const SteadyTime now = context_.steady();
  if (rivals_.easier > 0) return now - *cards_read_ >= rivals_.easier * kReadingPeriodPerEasierJob;
  return now - *cards_read_ >= rivals_.count * kReadingPeriodPerRival || *cards_read_ < entries_changed_ + kAlertTime;
}

Result<> Admission::read_cards_and_decide(const Need& need, CardReading reading) {
  // The fair-share limits count all cards. Otherwise only ours matter, and those that a rival may take instead.
  if (!watches_all_cards_ && !request_.fair_share.max_gpus && request_.fair_share.leave_free == 0) {
    std::vector<int> gpus;
    for (const GpuSlot& slot : decision_.slots) {
      const bool matters = std::ranges::count(keys_, slot.key) + std::ranges::count(rivals_.slots, slot.key) > 0;
      // A card in trouble may come back under another key, once its UUID or its instances can be read.
      if (matters || !slot.trouble.empty()) gpus.push_back(slot.gpu());
    }
    occupancy_.watch(std::move(gpus));
  }

  const SteadyTime now = context_.steady();
  cards_read_ = now;
  // The host is checked before the ledger is read, so that little time passes between reading the ledger and reserving.
  const bool had_room = decision_.choice.verdicts.empty() || !decision_.choice.chosen.empty();
  HostVerdict host = host_limits_.check(now, had_room);
  if (const auto read = reading == CardReading::just_done ? Result<>() : occupancy_.refresh(); !read) return read;

  decision_ = {.need = need, .fair_share = request_.fair_share, .slots = slots(), .host = std::move(host)};
  keys_ = candidates_.keys(decision_.slots);
  std::vector<SlotKey> order = keys_;
  if (need.policy == Policy::round_robin) rotate_past_last(order);
  if (!request_.allows_unhealthy) health_.mark_unhealthy(decision_.slots, keys_, need, now);
  const std::vector<QueueEntry> ahead = entries_ahead();
  serve_queue(decision_.slots, ahead);
  kept_.prolong(decision_.slots, ahead, now);
  decision_.choice = choose_slots(decision_.slots, order, need, chooser());
  if (!had_room && !decision_.choice.chosen.empty()) decision_.host = host_limits_.check(context_.steady(), true);
  return {};
}

Result<std::optional<Placement>> Admission::try_to_reserve(const Need& need, LedgerHandle& handle,
                                                           CardReading reading) {
  if (const auto read = read_queue(need); !read) return propagate(read);
  if (reading == CardReading::when_due && !is_reading_due()) return stay_in_queue(need);
  if (const auto decided = read_cards_and_decide(need, reading); !decided) return propagate(decided);
  if (decision_.allows_start()) {
    const auto held = reserve_and_check(handle);
    if (held && *held) {
      Placement placement{.assignment = assignment()};
      for (const std::size_t position : decision_.choice.chosen) placement.slots.push_back(decision_.slots[position]);
      if (need.policy == Policy::round_robin) remember_last(placement.slots.back().key);
      queue_.leave();
      collisions_ = 0;
      next_pause_ = {};
      cards_read_.reset();
      return placement;
    }
    handle.release();
    if (!held) return propagate(held);
    // Launchers that raced may all have stepped back. Each waits a random time, so that they do not all return at once.
    constexpr int kMostDoublings = 7;
    constexpr std::uint32_t kFirstBackOffMicroseconds = 2000;
    next_pause_ = Duration(1 + random_below(kFirstBackOffMicroseconds << std::min(collisions_++, kMostDoublings)));
  } else {
    collisions_ = 0;
  }
  // A job that waits for the host, or for its own fair-share limits, could not use a free card. Its queue entry names
  // no cards, so that it keeps nobody from them.
  const bool is_blocked_elsewhere = decision_.host.is_refusal() || decision_.choice.is_held_back(need);
  awaited_ = is_blocked_elsewhere ? std::vector<SlotKey>() : within_max_gpus(decision_.slots, keys_, chooser());
  // Launchers behind ours may not have looked at an unhealthy card, and would expect our job to start there.
  for (const GpuSlot& slot : decision_.slots) {
    if (health_.is_unhealthy(slot.gpu())) std::erase(awaited_, slot.key);
  }
  return stay_in_queue(need);
}

Result<std::optional<Placement>> Admission::stay_in_queue(const Need& need) {
  return queue_.stay(need, awaited_, occupancy_.entries().queue).map([] { return std::optional<Placement>(); });
}

Result<bool> Admission::reserve_and_check(LedgerHandle& handle) {
  std::ranges::sort(decision_.choice.chosen);
  std::vector<SlotShare> shares;
  std::vector<SlotKey> keys;
  std::vector<int> gpus;
  for (const std::size_t position : decision_.choice.chosen) {
    const GpuSlot& slot = decision_.slots[position];
    shares.push_back({slot.key, decision_.need.mib});
    keys.push_back(slot.key);
    gpus.push_back(slot.gpu());
  }
  if (const auto read = handle.reserve(shares, context_.wall()).and_then([&] { return occupancy_.confirm(gpus); });
      !read)
    return propagate(read);

  Need need = decision_.need;
  need.policy = Policy::first;
  decision_.slots = slots(handle.id());
  decision_.choice = choose_slots(decision_.slots, keys, need, chooser());
  return !decision_.choice.chosen.empty();
}

void Admission::pause(std::optional<SteadyTime> latest, std::span<const int> descriptors) {
  if (rivals_.easier > 0 && !is_undecided()) {
    const Duration pause = std::min(rivals_.easier * kPausePerEasierJob, kLongestWatchedPause);
    exits_.watch({});
    exits_.wait(latest ? std::min(pause, *latest - context_.steady()) : pause, descriptors);
    next_pause_ = {};
    return;
  }

  std::vector<int> pids;
  for (const ReservationEntry& reservation : occupancy_.entries().reservations)
    pids.push_back(reservation.keeper != 0 ? reservation.keeper : reservation.launcher);
  exits_.watch(pids);
  // A launcher that is its own keeper, as in Python, outlives its reservation, so its end would wake us too late.
  const auto is_watched = [&](const ReservationEntry& reservation) {
    return reservation.keeper != reservation.launcher && exits_.is_watching(reservation.keeper);
  };
  const Duration longest =
      std::ranges::all_of(occupancy_.entries().reservations, is_watched) ? kLongestWatchedPause : kLongestPause;

  const SteadyTime now = context_.steady();
  if (next_pause_ == 0s) next_pause_ = kShortestPause;
  SteadyTime end = now + std::min(next_pause_, longest);
  if (decision_.is_pending()) end = std::min(now + kLongestPause, *decision_.host.measuring_until);
  const bool has_changed = exits_.wait(std::min(end, latest.value_or(end)) - now, descriptors);
  next_pause_ = has_changed ? kShortestPause : std::clamp(2 * next_pause_, kShortestPause, longest);
}

bool Admission::is_undecided() const {
  // If the check after reserving fails this often in a row, the cause is not a race but a card whose readings keep
  // changing.
  constexpr int kMostCollisions = 10;
  return decision_.is_pending() || (collisions_ > 0 && collisions_ < kMostCollisions);
}

std::optional<std::string> Admission::new_reason_to_wait() {
  if (is_undecided()) return std::nullopt;
  const SteadyTime now = context_.steady();
  if (std::string signature = decision_.signature(); signature != seen_) {
    seen_ = std::move(signature);
    seen_since_ = now;
  }
  if (seen_ == reported_ || (!reported_.empty() && now - seen_since_ < kSettleTime)) return std::nullopt;
  reported_ = seen_;
  return explain_wait();
}

Assignment Admission::assignment() const {
  std::vector<const GpuSlot*> chosen;
  chosen.reserve(decision_.choice.chosen.size());
  for (const std::size_t position : decision_.choice.chosen) chosen.push_back(&decision_.slots[position]);
  std::ranges::sort(chosen);
  Assignment assignment = candidates_.assign(chosen);
  assignment.memory_fraction = format_number(memory_fraction(chosen, decision_.need.mib));
  return assignment;
}

std::optional<double> Admission::largest_reservation_mib(int count) const {
  std::vector<double> sizes;
  for (const GpuSlot& slot : decision_.slots) {
    if (slot.capacity_mib && std::ranges::count(keys_, slot.key) > 0)
      sizes.push_back(*slot.capacity_mib - slot.small_mib());
  }
  std::ranges::sort(sizes, std::greater());
  return std::ssize(sizes) >= count ? std::optional(sizes[count - 1]) : std::nullopt;
}

std::vector<GpuSlot> Admission::slots(std::optional<EntryId> ours) {
  std::vector<GpuSlot> slots = occupancy_.slots(ours);
  for (GpuSlot& slot : slots) {
    // `update_device_idx` skips a card that the reservation would fill exactly, hence the 1 MiB less.
    if (request_.shell_rule && slot.capacity_mib)
      slot.capacity_mib = request_.shell_rule->total_mib.value_or(slot.total_mib) - 1;
  }
  return slots;
}

Chooser Admission::chooser() const { return {request_.fair_share, geteuid(), user_}; }

Result<std::optional<Placement>> wait_for_placement(Admission& admission, const Need& need, LedgerHandle& handle,
                                                    const Patience& patience) {
  std::optional<SteadyTime> deadline;
  if (patience.timeout) deadline = admission.context().steady() + *patience.timeout;
  while (!patience.keep_waiting || patience.keep_waiting()) {
    const bool is_late = deadline && admission.context().steady() >= *deadline;
    auto placement = admission.try_to_reserve(need, handle, is_late ? CardReading::always : CardReading::when_due);
    if (!placement || *placement) return placement;
    // Even with `--timeout 0`, the job is not given up until one try has come to a decision.
    const bool is_undecided = admission.is_undecided();
    if (!is_undecided && is_late) break;
    if (const auto reason = patience.on_waiting ? admission.new_reason_to_wait() : std::nullopt)
      patience.on_waiting(*reason);
    admission.pause(is_undecided ? std::nullopt : deadline);
  }
  admission.withdraw();
  return std::nullopt;
}

}  // namespace gpuvane
