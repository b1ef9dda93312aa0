#include "launch/run/occupancy_reader.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "host/procfs.h"

namespace gpuvane {
namespace {

// The period that the sampler is told, which bounds how long refresh() waits for a card that lags behind the others.
constexpr Duration kRefreshWait = 40ms;

std::vector<int> all_indices(const Engine& engine) {
  std::vector<int> indices;
  for (const Device& device : engine.devices()) indices.push_back(device.index);
  return indices;
}

}  // namespace

OccupancyReader::OccupancyReader(Engine& engine, Ledger ledger, const ProcFs& processes, const FieldSet& more)
    : engine_(engine),
      ledger_(std::move(ledger)),
      query_{.fields = kSlotFields | more, .processes = true, .listing = Listing::if_in_use},
      mapper_(processes) {
  watch_all();
}

Result<> OccupancyReader::find_slots() {
  Query query = query_;
  query.listing = Listing::never;
  frame_ = Sampler(engine_, all_indices(engine_), query).sample_patiently();
  return read_ledger();
}

Result<> OccupancyReader::refresh() {
  read_watched_cards();
  return read_ledger();
}

Result<> OccupancyReader::refresh_after_ledger() {
  return read_ledger().map([&] { read_watched_cards(); });
}

void OccupancyReader::read_watched_cards() {
  take(std::exchange(is_sampler_new_, false) ? sampler_->sample_patiently() : sampler_->sample(kRefreshWait));
}

void OccupancyReader::watch(std::vector<int> gpus) {
  if (sampler_ && gpus == watched_) return;
  watched_ = std::move(gpus);
  sampler_ = std::make_unique<Sampler>(engine_, watched_, query_);
  is_sampler_new_ = true;
}

void OccupancyReader::watch_all() { watch(all_indices(engine_)); }

Result<> OccupancyReader::confirm(std::span<const int> gpus) {
  if (const auto read = read_ledger(); !read) return read;
  take(Sampler(engine_, gpus, query_).sample_afresh());
  return {};
}

void OccupancyReader::take(Frame fresh) {
  for (DeviceSample& gpu : fresh.gpus) {
    const auto old = std::ranges::find(frame_.gpus, gpu.index(), &DeviceSample::index);
    if (old != frame_.gpus.end()) *old = std::move(gpu);
  }
}

std::vector<GpuSlot> OccupancyReader::slots(std::optional<EntryId> ours) {
  if (!ours) return mapper_.map(frame_, entries_.reservations);
  std::vector<ReservationEntry> reservations = entries_.reservations;
  std::erase_if(reservations, [&](const ReservationEntry& reservation) { return reservation.id == ours; });
  return mapper_.map(frame_, reservations);
}

void OccupancyReader::ignore_own_ancestors(const ProcFs& processes) { ancestors_ = processes.ancestry(getppid()); }

Result<> OccupancyReader::read_ledger() {
  auto entries = own_.read(ledger_);
  if (!entries) return propagate(entries);
  entries_ = std::move(*entries);
  const auto is_above_us = [&](const ReservationEntry& reservation) {
    return std::ranges::count(ancestors_, reservation.keeper) > 0;
  };
  inherited_.clear();
  for (const ReservationEntry& reservation : entries_.reservations) {
    if (!is_above_us(reservation)) continue;
    for (const SlotShare& share : reservation.shares) inherited_.insert(share.slot);
  }
  std::erase_if(entries_.reservations, is_above_us);
  return {};
}

}  // namespace gpuvane
