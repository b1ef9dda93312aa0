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
  // `more` are fields that the frames should have besides kSlotFields.
  OccupancyReader(Engine& engine, Ledger ledger, const ProcFs& processes, const FieldSet& more = {});

  // Reads the cards and then the ledger. Decide on this reading: its ledger is as fresh as can be, which leaves other
  // launchers the least time to race us. A slow card's values may be up to a second old.
  Result<> refresh();

  // Reads the ledger and then these cards afresh. In this order, a reservation that ends in between cannot hide the
  // memory that its job has allocated.
  Result<> confirm(std::span<const int> gpus);

  // The slots as of the last reading, leaving out the reservation `ours`.
  std::vector<GpuSlot> slots(std::optional<EntryId> ours = std::nullopt);

  // From now on, leaves out the reservations of the jobs inside which we run. Their room is ours to hand out.
  void ignore_own_ancestors(const ProcFs& processes);

  // Whether one of those reservations is on this slot.
  bool is_ours_already(SlotKey slot) const { return inherited_.contains(slot); }

  const Frame& frame() const { return frame_; }
  const LedgerEntries& entries() const { return entries_; }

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
  LedgerEntries entries_;
};

}  // namespace gpuvane
