#include "launch/run/occupancy_reader.h"

#include <unistd.h>

#include <algorithm>

#include "host/procfs.h"

namespace gpuvane {
namespace {

// How long refresh() waits for the cards. One that hangs delays each refresh by half of this.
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
      query_{.fields = kSlotFields | more, .processes = true},
      sampler_(engine, all_indices(engine), query_),
      mapper_(processes) {}

Result<> OccupancyReader::refresh() {
  sampler_.refresh();
  frame_ = frame_.gpus.empty() ? sampler_.sample_patiently() : sampler_.sample(kRefreshWait);
  return read_ledger();
}

Result<> OccupancyReader::confirm(std::span<const int> gpus) {
  if (const auto read = read_ledger(); !read) return read;
  for (DeviceSample& fresh : Sampler(engine_, gpus, query_).sample_afresh().gpus) {
    const auto old = std::ranges::find(frame_.gpus, fresh.index(), &DeviceSample::index);
    if (old != frame_.gpus.end()) *old = std::move(fresh);
  }
  return {};
}

std::vector<GpuSlot> OccupancyReader::slots(std::optional<EntryId> ours) {
  std::vector<ReservationEntry> reservations = entries_.reservations;
  std::erase_if(reservations, [&](const ReservationEntry& reservation) { return reservation.id == ours; });
  return mapper_.map(frame_, reservations);
}

void OccupancyReader::ignore_own_ancestors(const ProcFs& processes) { ancestors_ = processes.ancestry(getppid()); }

Result<> OccupancyReader::read_ledger() {
  auto entries = ledger_.read();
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
