#include "launch/run/occupancy_reader.h"

#include <unistd.h>

#include <algorithm>

#include "host/procfs.h"

namespace gpuvane {
namespace {

// A card that hangs costs each glance half of this.
constexpr Duration kGlanceWait = 40ms;

std::vector<int> all_indices(const Engine& engine) {
  std::vector<int> indices;
  for (const Device& device : engine.devices()) indices.push_back(device.index);
  return indices;
}

}  // namespace

OccupancyReader::OccupancyReader(Engine& engine, Ledger ledger, const FieldSet& more)
    : engine_(engine),
      ledger_(std::move(ledger)),
      query_{.fields = kPlaceFields | more, .processes = true},
      sampler_(engine, all_indices(engine), query_) {}

Result<> OccupancyReader::glance() {
  sampler_.refresh();
  frame_ = frame_.gpus.empty() ? sampler_.sample_patiently() : sampler_.sample(kGlanceWait);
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

std::vector<GpuSlot> OccupancyReader::places(std::optional<EntryId> ours) {
  std::vector<Claim> claims = entries_.claims;
  std::erase_if(claims, [&](const Claim& claim) { return claim.id == ours; });
  return mapper_.map(frame_, claims);
}

void OccupancyReader::ignore_own_ancestors() { ancestors_ = ProcFs("").ancestry(getppid()); }

Result<> OccupancyReader::read_ledger() {
  auto entries = ledger_.read();
  if (!entries) return propagate(entries);
  entries_ = std::move(*entries);
  const auto is_above_us = [&](const Claim& claim) { return std::ranges::count(ancestors_, claim.keeper) > 0; };
  inherited_.clear();
  for (const Claim& claim : entries_.claims) {
    if (!is_above_us(claim)) continue;
    for (const Share& share : claim.shares) inherited_.insert(share.place);
  }
  std::erase_if(entries_.claims, is_above_us);
  return {};
}

}  // namespace gpuvane
