#pragma once

#include <memory>
#include <set>
#include <span>
#include <vector>

#include "engine/sampler.h"
#include "launch/ledger/own_reservations.h"
#include "launch/placement/gpu_slot.h"

namespace gpuvane {

// Reads the ledger and the cards together. The engine must outlive it.
class OccupancyReader {
 public:
  // `more` are fields that the frames should have besides kSlotFields.
  OccupancyReader(Engine& engine, Ledger ledger, const ProcFs& processes, const FieldSet& more = {});

  // Reads every card, but not its processes, and then the ledger. Call this first.
  Result<> find_slots();

  // Reads the watched cards and then the ledger. Decide on this reading: its ledger is as fresh as can be, which leaves
  // other launchers the least time to race us. A card's processes are listed only if its memory has changed, and as
  // the driver's budget allows, so they may be a moment old.
  Result<> refresh();

  // Like refresh(), in the order of confirm().
  Result<> refresh_after_ledger();

  Result<> read_ledger();

  // Chooses the cards that refresh() reads, which at first are all. The others keep their last reading.
  void watch(std::vector<int> gpus);
  void watch_all();

  // Reads the ledger and then these cards afresh. In this order, a reservation that ends in between cannot hide the
  // memory that its job has allocated.
  Result<> confirm(std::span<const int> gpus);

  // The slots as of the last reading, leaving out the reservation `ours`.
  std::vector<GpuSlot> slots(std::optional<EntryId> ours = std::nullopt);

  // From now on, leaves out the reservations of the jobs inside which we run. Their room is ours to hand out.
  void ignore_own_ancestors(const ProcFs& processes);

  // Whether one of those reservations is on this slot.
  bool is_ours_already(SlotKey slot) const { return inherited_.contains(slot); }

  // For a launcher with many jobs; see own_reservations.h.
  EntryId next_own_id() const { return own_.next_id(); }
  void remember_own(EntryId id) { own_.remember(ledger_, id); }
  void forget_own(EntryId id) { own_.forget(ledger_, id); }

  Engine& engine() const { return engine_; }
  const Frame& frame() const { return frame_; }
  const LedgerEntries& entries() const { return entries_; }

 private:
  void read_watched_cards();
  void take(Frame fresh);

  Engine& engine_;
  Ledger ledger_;
  OwnReservations own_;
  Query query_;
  std::vector<int> watched_;
  std::unique_ptr<Sampler> sampler_;
  bool is_sampler_new_ = true;
  SlotMapper mapper_;
  std::vector<int> ancestors_;
  std::set<SlotKey> inherited_;
  Frame frame_;
  LedgerEntries entries_;
};

}  // namespace gpuvane
