#pragma once

#include <optional>
#include <set>
#include <string>

#include "launch/ledger/range_locks.h"
#include "launch/sweep/state.h"

namespace gpuvane {

std::string journal_path(const std::string& directory);

// `extension` is "log", "gpv" or "md".
std::string job_file_path(const std::string& directory, JobNumber job, std::string_view extension);

// Who is alive is told by locks on the file `lock`, which end with their holders: byte 0 is the launcher's, and
// byte N is job N's, from before its start is in the journal until after its end is. A command that has
// outlived its keeper and closed the lock is still known by its pid.
struct Liveness {
  bool has_launcher = false;
  std::set<JobNumber> jobs;
};

// A sweep's directory, and the state that its journal has had so far.
class SweepFolder {
 public:
  // For a launcher; refuses a second one. Starts a journal for `plan`, or checks that the one there is of that plan.
  static Result<SweepFolder> take(const std::string& directory, const Plan& plan);

  static Result<SweepFolder> open(const std::string& directory, Journal::Access access);

  // Whoever can write the journal chooses the commands that we run. `own_file` is one that create_file() gave.
  Result<> check_is_ours(int own_file) const;

  // Looks at the locks and then at the journal. In this order, a job that is not alive and has no end is surely lost.
  Result<> refresh();

  // Appends these records to the journal, and refreshes.
  Result<> record(std::string_view records);

  // The jobs that have had a record since the last call, or since the folder was opened.
  std::set<JobNumber> take_changes() { return std::exchange(changes_, {}); }

  // A keeper waits in silence for room to write its job's end. If one seems to, this tries the journal too.
  Result<> check_ends_can_be_written() const;

  // The job's lock, on a descriptor of its own for its keeper to inherit.
  Result<RangeLocks> lock_job(JobNumber job) const;

  // Waits until no other process is dealing with Slurm for this sweep. The turn lasts as long as the result.
  Result<RangeLocks> take_turn() const;

  // For a launcher that is about to end, and then finds more to do.
  void give_up() const;
  bool take_again() const;

  // Asks a running job's keeper to end it. Does nothing if that is on another host.
  void interrupt(JobNumber job) const;

  // Signals a job's process group if its keeper has been killed and its command lives on. Whether that is so.
  bool signal_orphan(JobNumber job, int signal) const;

  // As the journal has it, but a job that was lost is pending.
  JobState state_of(JobNumber job) const;

  // How long a running job has run. The date may have been set since, so it counts only for one on another host.
  Duration age_of(JobNumber job) const;

  const std::string& directory() const { return directory_; }
  const SweepState& state() const { return state_; }
  const Liveness& liveness() const { return liveness_; }  // of others

 private:
  SweepFolder(std::string directory, RangeLocks locks, Journal journal)
      : directory_(std::move(directory)), locks_(std::move(locks)), journal_(std::move(journal)) {}

  static Result<SweepFolder> load(const std::string& directory, RangeLocks locks, Journal::Access access);

  Result<> read_locks();

  std::string directory_;
  RangeLocks locks_;
  Journal journal_;
  SweepState state_;
  Liveness liveness_;
  std::set<JobNumber> changes_;
  bool is_loaded_ = false;
};

}  // namespace gpuvane
