#pragma once

// Admission decides when and where a job may start, for every command that starts one, and Python's reserve(). Each try
// reads the cards and the ledger (occupancy_reader.h), sets room aside for the jobs that are ahead in the queue, and
// chooses among what is left (placement/). The job then either has a reservation, which it hands to a keeper
// (keeper.h), or an entry in the queue (ledger/).
//
// Launchers take no lock to decide in turn, so one that is stopped cannot block the rest. Instead, each writes its
// reservation first and then checks it against all the others. Of two that race for the same room, the later always
// sees the earlier.
//
// However many launchers wait, the driver serves about one. The first in the queue reads the cards at every try, and
// those behind it read only the ledger until their turn is near.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "launch/exit_watch.h"
#include "launch/ledger/queue.h"
#include "launch/placement/candidates.h"
#include "launch/placement/decision.h"
#include "launch/placement/kept_slots.h"
#include "launch/run/health_reader.h"
#include "launch/run/occupancy_reader.h"

namespace gpuvane {

// Where a job may start.
struct Placement {
  Assignment assignment;
  // As they were just before the reservation was made, in the order of its shares.
  std::vector<GpuSlot> slots;
};

// When a try reads the cards in order to choose among them. The cards that it has chosen are always read afresh.
enum class CardReading {
  when_due,  // seldom, while other jobs are ahead in the queue
  always,
  just_done,  // the caller has read all the cards a moment ago, and that reading will do
};

class Admission {
 public:
  // Refuses a request that can never fit. The engine must outlive the admission.
  static Result<Admission> open(Engine& engine, const LaunchRequest& request, const LaunchContext& context,
                                const FieldSet& more_fields = {});

  // Reads the machine and decides, without reserving anything.
  Result<> decide(const Need& need);

  // Tries once. If the job may start, `handle` holds its reservation, and the caller must name its keeper. If not, the
  // result is empty and the job is in the queue.
  Result<std::optional<Placement>> try_to_reserve(const Need& need, LedgerHandle& handle, CardReading reading);

  // Sleeps until another try is worthwhile, `latest` has come, or one of `descriptors` can be read.
  void pause(std::optional<SteadyTime> latest, std::span<const int> descriptors = {});

  // From now on, reads every card, and not only those that matter to the decision.
  void watch_all_cards();

  // Later tries neither take nor wait for these slots. It replaces the list of the last call.
  void leave_out(std::vector<SlotKey> keys);

  // The slots that the job may be given, without those that are left out.
  const std::vector<SlotKey>& candidate_keys() const { return keys_; }

  // Leaves the queue.
  void withdraw() { queue_.leave(); }

  // Whether the last try ended without an answer, because CPU use is still being measured or another launcher raced us.
  bool is_undecided() const;

  // What the job waits for, if that differs from what this last returned.
  std::optional<std::string> new_reason_to_wait();

  // What the job waited for at the last try, and who is using each card.
  std::string explain_wait() const { return decision_.explain_wait(context_.processes()); }

  const LaunchContext& context() const { return context_; }
  const Decision& decision() const { return decision_; }
  Assignment assignment() const;
  OccupancyReader& occupancy() { return occupancy_; }

  // The most memory that a job could ever be given on each of its cards, if known.
  std::optional<double> largest_reservation_mib(int count) const;

 private:
  Admission(const LaunchRequest& request, HostLimitChecker host_limits, OccupancyReader occupancy, HealthReader health,
            Candidates candidates, LedgerHandle queue_handle, const LaunchContext& context);

  std::vector<GpuSlot> slots(std::optional<EntryId> ours = std::nullopt);
  Chooser chooser() const;
  std::vector<QueueEntry> entries_ahead();
  Result<> read_queue(const Need& need);
  bool is_reading_due() const;
  Result<> read_cards_and_decide(const Need& need, CardReading reading = CardReading::always);
  Result<std::optional<Placement>> stay_in_queue(const Need& need);
  Result<bool> reserve_and_check(LedgerHandle& handle);

  LaunchContext context_;
  LaunchRequest request_;
  std::string user_;
  HostLimitChecker host_limits_;
  OccupancyReader occupancy_;
  HealthReader health_;
  Candidates candidates_;
  KeptSlots kept_;
  QueuePosition queue_;
  ExitWatch exits_;

  Decision decision_;
  std::vector<SlotKey> keys_;     // of the slots that the job could be given in that decision
  std::vector<SlotKey> awaited_;  // those that its queue entry names
  Rivals rivals_;
  std::vector<EntryId> known_entries_;  // the reservations and the queue entries ahead of ours
  SteadyTime entries_changed_;
  std::optional<SteadyTime> cards_read_;
  bool watches_all_cards_ = false;
  Duration next_pause_{};
  int collisions_ = 0;

  std::string reported_;
  std::string seen_;
  SteadyTime seen_since_;
};

// How long to wait, and whom to tell.
struct Patience {
  std::optional<Duration> timeout;
  std::function<void(const std::string&)> on_waiting;  // told what the job waits for, whenever that changes
  std::function<bool()> keep_waiting;                  // asked before each try, at least once a second
};

// Waits for the job's turn. The result is empty if the time ran out, or `keep_waiting` said no.
Result<std::optional<Placement>> wait_for_placement(Admission& admission, const Need& need, LedgerHandle& handle,
                                                    const Patience& patience);

}  // namespace gpuvane
