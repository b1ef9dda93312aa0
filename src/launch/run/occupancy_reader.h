#pragma once

#include <set>
#include <span>
#include <vector>

#include "engine/sampler.h"
#include "launch/placement/gpu_slot.h"

namespace gpuvane {

// Reads the ledger and the cards together. The engine must outlive it.
class OccupancyReader {
 public:
  // `more` are fields that the frames should have beyond those of the places.
  OccupancyReader(Engine& engine, Ledger ledger, const FieldSet& more = {});

  // The cards first and the ledger last: what to decide on, as it leaves rivals the least time. A slow card may have
  // values of up to a second ago.
  Result<> glance();

  // The ledger first and then these cards afresh, so that memory which took the place of a claim cannot be missed.
  Result<> confirm(std::span<const int> gpus);

  // Those of the last reading, without the entry `ours`.
  std::vector<GpuSlot> places(std::optional<EntryId> ours = std::nullopt);

  // Leaves out from now on the claims under which we ourselves run: what they reserve is ours to hand out.
  void ignore_own_ancestors();

  // Whether one of those claims is on this place.
  bool is_ours_already(SlotKey place) const { return inherited_.contains(place); }

  const Frame& frame() const { return frame_; }
  const Entries& entries() const { return entries_; }

 private:
  Result<> read_ledger();

  Engine& engine_;
  Ledger ledger_;
  Query query_;
  Sampler sampler_;
  SlotMapper mapper_;
  std::vector<int> ancestors_;
  std::set<SlotKey> inherited_;
  Frame frame_;
  Entries entries_;
};

}  // namespace gpuvane
