#pragma once

// The ledger laid over a frame: for each card, who has reserved what, and how much of that is already in use.

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "launch/ledger/ledger.h"
#include "model/frame.h"

namespace gpuvane {

inline constexpr FieldSet kPlaceFields{Field::utilization_percent, Field::awake_percent, Field::memory_used_mib,
                                       Field::memory_total_mib, Field::memory_reserved_mib};

// A process on a card.
struct GpuProcess {
  Process process;
  int keeper = 0;  // the nearest process above it that keeps a claim, on this card or another

  double mib() const { return process.metrics.number(Field::memory_used_mib).value_or(0); }
};

struct Booking {
  Claim claim;
  std::optional<double> mib;  // none for the whole card
  double allocated_mib = 0;
  bool is_expected = false;  // not made yet: a job that is ahead in the queue is about to
};

// Where a job can run: a card, or a GPU instance of a card in MIG mode.
struct GpuSlot {
  SlotKey key = 0;
  std::shared_ptr<const Device> device;
  std::vector<Instance> instances;  // the compute instances that share its memory
  std::string trouble;              // why nothing can be placed here now, as in "lost"

  // Unknown only where that is no trouble: on a card that sleeps or has no memory of its own.
  std::optional<double> capacity_mib;
  double total_mib = 0;
  std::optional<double> utilization;  // an upper bound
  double foreign_mib = 0;             // in use outside every booking
  double foreign_job_mib = 0;         // the same, but without the host's use of unified memory

  std::vector<GpuProcess> tenants;
  std::vector<Booking> ledger_view;
  std::optional<Ticket> kept_for;  // a job ahead in the queue that is waiting for this card to drain

  int gpu() const { return device->index; }
  bool is_mig() const { return !instances.empty(); }
  std::string name() const;  // "GPU 0", "GPU 1 (MIG 2g.35gb, instance 3)"

  bool is_stranger(const GpuProcess& tenant) const;
  bool is_taken_whole() const;

  // In use or promised.
  double committed_mib() const;

  // The foreign memory up to which a card still counts as idle: a desktop, or a forgotten notebook.
  double small_mib() const;

  // LedgerView, and strangers too large to be small.
  int jobs() const;
};

class SlotMapper {
 public:
  // In the order of the frame.
  std::vector<GpuSlot> map(const Frame& frame, std::span<const Claim> claims);

 private:
  int find_keeper(const Process& process, std::span<const Claim> claims);

  // By pid, for the processes of this frame and of the one before. Orphans go to their keeper, so this stays true.
  std::map<int, std::vector<int>> ancestries_;
  std::map<int, std::vector<int>> earlier_ancestries_;
};

}  // namespace gpuvane
