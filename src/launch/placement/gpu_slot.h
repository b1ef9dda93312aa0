#pragma once

// Combines the ledger with a frame. For each slot, this tells who has reserved what, and how much of that is already
// allocated, so that memory is never counted both as reserved and as used.

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "host/procfs.h"
#include "launch/ancestry_cache.h"
#include "launch/ledger/ledger.h"
#include "model/frame.h"

namespace gpuvane {

inline constexpr FieldSet kSlotFields{Field::utilization_percent, Field::awake_percent,       Field::memory_used_mib,
                                      Field::memory_total_mib,    Field::memory_reserved_mib, Field::compute_mode};

// A process on a card.
struct GpuProcess {
  Process process;
  // The pid of its nearest ancestor that keeps a reservation, on this card or another. 0 if there is none.
  int keeper = 0;

  double mib() const { return process.metrics.number(Field::memory_used_mib).value_or(0); }
};

// The part of a reservation that falls on one slot.
struct SlotReservation {
  ReservationEntry entry;
  std::optional<double> mib;  // none for the whole card
  double allocated_mib = 0;
  // True if it has not been made yet, but a job that is ahead in the queue is about to make it.
  bool is_expected = false;
};

// What a job can be given: a card, or one GPU instance of a card in MIG mode.
struct GpuSlot {
  SlotKey key = 0;
  std::shared_ptr<const Device> device;
  std::vector<Instance> instances;  // the compute instances that share its memory
  std::string trouble;              // why no job can start here now, as in "lost"

  bool admits_one_process = false;  // it is in exclusive compute mode, so it can only be taken whole

  // The memory that jobs can have. It is unknown on a card that sleeps or has no memory of its own, which can still be
  // taken whole.
  std::optional<double> capacity_mib;
  double total_mib = 0;
  std::optional<double> utilization;  // an upper bound
  double unreserved_mib = 0;          // in use outside every reservation
  // The same, but without what the host uses of unified memory, or what an idle card uses itself.
  double unreserved_job_mib = 0;

  std::vector<GpuProcess> processes;
  std::vector<SlotReservation> reservations;
  // A job that is ahead in the queue, and waits for this card to drain.
  std::optional<QueueEntry> kept_for;

  int gpu() const { return device->index; }
  bool is_mig() const { return !instances.empty(); }
  std::string name() const;  // "GPU 0", "GPU 1 (MIG 2g.35gb, instance 3)"

  bool is_unreserved(const GpuProcess& gpu_process) const;
  bool is_taken_whole() const;

  // The memory that is in use or reserved.
  double committed_mib() const;

  // The unreserved memory up to which a card still counts as idle, which allows for a desktop or a forgotten notebook.
  double small_mib() const;

  // Counts the reservations, and the unreserved processes that use small_mib() or more.
  int jobs() const;
};

// What vLLM, JAX and TensorFlow take in advance unless they are told less. It is also the most that is safe, because a
// CUDA context needs memory beside it.
inline constexpr double kLargestMemoryFraction = 0.9;

// The share of a card's memory that a job with this reservation may take on each of these slots, rounded down.
double memory_fraction(std::span<const GpuSlot* const> slots, std::optional<double> reserved_mib);

class SlotMapper {
 public:
  explicit SlotMapper(ProcFs process_table) : ancestries_(std::move(process_table)) {}

  // The slots of the frame's GPUs, in the frame's order.
  std::vector<GpuSlot> map(const Frame& frame, std::span<const ReservationEntry> entries);

 private:
  int find_keeper(const Process& process, std::span<const int> sorted_keepers);

  AncestryCache ancestries_;
};

}  // namespace gpuvane
