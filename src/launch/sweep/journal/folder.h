#pragma once

#include <optional>
#include <set>
#include <string>

#include "launch/context.h"
#include "launch/ledger/range_locks.h"
#include "launch/sweep/journal/state.h"

namespace gpuvane {

std::string journal_path(const std::string& directory);

// `extension` is "log", "gpv" or "md".
std::string job_file_path(const std::string& directory, JobNumber job, std::string_view extension);

// Which of a sweep's processes are alive. Locks on the file `lock` tell this, since they end with their holders. The
// launcher locks byte 0. Job N locks byte N, from before its start is in the journal until after its end is. A command
// that has outlived its keeper and closed the lock is still known by its pid.
// Whoever holds byte 1,000,001 may call Slurm, and copy the tasks' records from tasks/<tag>.<index> into the journal.
struct Liveness {
  bool has_launcher = false;
  std::set<JobNumber> jobs;
};

// A sweep's directory, and the state that follows from the journal as far as it has been read.
class SweepFolder {
 public:
  // Opens the folder for a launcher, and refuses a second launcher. It starts a journal for `plan`, or checks that the
  // existing journal is of the same sweep (plan/widening.h).
  static Result<SweepFolder> take(const std::string& directory, const Plan& plan, const LaunchContext& context);

  static Result<SweepFolder> open(const std::string& directory, Journal::Access access, const LaunchContext& context);

  // Refuses a journal that another user owns, because whoever can write it chooses the commands that we run. `own_file`
  // is a descriptor from create_file(), whose owner shows who we are on this file system.
  Result<> check_is_ours(int own_file) const;

  // Reads the locks and then the journal. In this order, a job that is not alive and has no end is certainly lost.
  Result<> refresh();

  // The same for a launcher, at a cost that stays small with hundreds of jobs. It reads only the locks of the live jobs
  // that the journal does not show as running, so it misses that a job was lost.
  Result<> refresh_ends();

  // Appends these records without refreshing.
  Result<> append(std::string_view records) const { return journal_.append(records); }

  // Appends these records to the journal, and refreshes.
  Result<> record(std::string_view records);

  // The jobs that have had a record since the last call, or since the folder was opened.
  std::set<JobNumber> take_changes() { return std::exchange(changes_, {}); }

  // On a full disk, a keeper waits silently for room to record its job's end. If one seems to be waiting, this writes
  // to the journal too, so that there is an error to show.
  Result<> check_ends_can_be_written() const;

  // The job's lock, on a descriptor of its own for its keeper to inherit. The job counts as alive from now on.
  Result<RangeLocks> lock_job(JobNumber job);

  // Waits until no other process is dealing with Slurm for this sweep. The others then wait until the result is
  // destroyed.
  Result<RangeLocks> take_turn() const;

  // A launcher gives up its lock when it is about to end, and takes it again if it then finds more to do.
  void give_up() const;
  bool take_again() const;

  // Asks a running job's keeper to end it. Does nothing if that is on another host.
  void interrupt(JobNumber job) const;

  // If a job's keeper has been killed and its command lives on, signals the command's process group and returns true.
  bool signal_orphan(JobNumber job, int signal) const;

  // The job's state in the journal, except that a job which was lost is pending.
  JobState state_of(JobNumber job) const;

  // How long a running job has run. On this host that comes from /proc, since the date may have been set meanwhile. For
  // a job on another host it comes from the recorded start.
  Duration age_of(JobNumber job) const;

  const LaunchContext& context() const { return context_; }
  const std::string& directory() const { return directory_; }
  const SweepState& state() const { return state_; }
  const Liveness& liveness() const { return liveness_; }  // of processes other than ours

 private:
  SweepFolder(std::string directory, RangeLocks locks, Journal journal, LaunchContext context)
      : directory_(std::move(directory)),
        locks_(std::move(locks)),
        journal_(std::move(journal)),
        context_(std::move(context)) {}

  static Result<SweepFolder> load(const std::string& directory, RangeLocks locks, Journal::Access access,
                                  const LaunchContext& context);

  Result<> read_locks();
  Result<> read_journal();
  bool is_alive(const CommandProcess& command) const;

  std::string directory_;
  RangeLocks locks_;
  Journal journal_;
  LaunchContext context_;
  SweepState state_;
  Liveness liveness_;
  std::set<JobNumber> changes_;
  bool is_loaded_ = false;
};

}  // namespace gpuvane
