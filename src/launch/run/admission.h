#pragma once

// Lets jobs start. There is no lock to take turns by, so nobody can be blocked by a launcher that is stopped: each
// places its claim first and then checks it against all the others. Of two rivals, the later always sees the earlier.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "launch/ledger/queue.h"
#include "launch/placement/candidates.h"
#include "launch/placement/decision.h"
#include "launch/run/occupancy_reader.h"
#include "process/exit_watch.h"

namespace gpuvane {

struct Grant {
  Assignment assignment;
  std::vector<GpuSlot> places;  // as they were just before, in the order of the claim's shares
};

class Admission {
 public:
  // Refuses a request that can never fit. The engine must outlive the admission.
  static Result<Admission> open(Engine& engine, const Request& request, const FieldSet& more_fields = {});

  // Reads the machine and decides, without claiming anything.
  Result<> decide(const Need& need);

  // One try. If the job may start, `lease` holds its claim, and should be told its keeper. If not, the job is in the
  // queue.
  Result<std::optional<Grant>> try_to_claim(const Need& need, Lease& lease);

  // Sleeps until another try is worthwhile, `latest` has come, or one of `descriptors` can be read.
  void pause(std::optional<SteadyTime> latest, std::span<const int> descriptors = {});

  // Gives up our place in the queue.
  void withdraw() { queue_.leave(); }

  // Whether the last try ended without an answer: the CPU is still being measured, or a rival came in between.
  bool is_undecided() const;

  // What the job waits for, if that has not been said yet.
  std::optional<std::string> news();

  const Decision& decision() const { return decision_; }
  Assignment assignment() const;
  OccupancyReader& surveyor() { return surveyor_; }

  // The most memory that a job could ever be given on each of its cards, if known.
  std::optional<double> largest_claim_mib(int count) const;

 private:
  Admission(const Request& request, HostLimitChecker gates, OccupancyReader surveyor, Candidates candidates,
            Lease ticket);

  std::vector<GpuSlot> places(std::optional<EntryId> ours = std::nullopt);
  Chooser chooser() const;
  Result<bool> claim_and_check(Lease& lease);

  Request request_;
  std::string user_;
  HostLimitChecker gates_;
  OccupancyReader surveyor_;
  Candidates candidates_;
  QueuePlace queue_;
  ExitWatch exits_;

  Decision decision_;
  std::vector<SlotKey> keys_;  // of the candidates, for that decision
  Duration next_pause_{};
  int collisions_ = 0;

  std::string said_;
  std::string seen_;
  SteadyTime seen_since_;
};

struct Patience {
  std::optional<Duration> timeout;
  std::function<void(const std::string&)> on_news;
  std::function<bool()> keep_waiting;  // asked before each try, at least once a second
};

// Waits for the job's turn. Nothing if the patience ran out.
Result<std::optional<Grant>> wait_for_grant(Admission& admission, const Need& need, Lease& lease,
                                            const Patience& patience);

}  // namespace gpuvane
