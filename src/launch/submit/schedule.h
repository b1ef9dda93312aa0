#pragma once

#include <functional>
#include <map>
#include <set>
#include <vector>

#include "launch/submit/message_store.h"
#include "launch/submit/submitted_job.h"
#include "launch/submit/surroundings.h"
#include "launch/submit/turns.h"

namespace gpuvane {

// What `submit` hands to the queue for each job.
struct Handover {
  JobId id = 0;
  std::string cards;  // see Contender::cards; it may come from the environment
  Surroundings surroundings;

  Message to_message() const;
  static std::optional<Handover> from(const Message& message);
};

// Tells of the end of a job that has a --notify command. It is called in a process of its own, in the job's
// surroundings and with no file open.
using TellOfEnd = std::function<void(const SubmittedJob&)>;

// The jobs that a queue process holds, and their waiters. All that it knows follows from the store and the jobs'
// folders, so a new one takes over wherever another was killed.
class Schedule {
 public:
  // `locks` is where it shows which jobs it holds, and `wake_pipe` the pipe that waiters write to. All must outlive it.
  Schedule(const MessageStore& store, const RangeLocks& locks, const Fd& wake_pipe, const TellOfEnd& tell,
           LaunchContext context);

  // The job counts once its arriving_byte() has been unlocked, if its journal then says that it is to run.
  Result<> hold(const Message& handover);

  // Tells it of a child of ours that has ended.
  void note_exit(int pid, int wait_status);

  // Reads what has happened, lets go of the jobs that are over, and starts and stops waiters.
  void advance();

  bool is_empty() const { return jobs_.empty(); }

  // advance() is due after this long, or when one of these processes ends.
  Duration time_to_rest() const;
  std::vector<int> waiters() const;

 private:
  enum class Stage { arriving, pending, running, over };

  struct HeldJob {
    Contender contender;
    ByteRange stored;
    Stage stage = Stage::arriving;
    std::vector<JobId> after;  // those that have yet to succeed
    std::optional<Duration> timeout;
    std::optional<SteadyTime> ready_since;
    std::optional<std::uintmax_t> journal_size;  // when it was last read

    int waiter = 0;  // 0 if there is none, or an earlier queue process started it and it has not left its note yet
    bool is_waiters_parent = false;
    int failures = 0;
    SteadyTime rests_until;
  };

  Result<> enter(ByteRange stored, const Message& handover);
  bool look_at(HeldJob& held);
  void take_in(HeldJob& held, const SubmittedJob& job);
  void follow_dependencies(HeldJob& held);
  void let_go(const HeldJob& held);
  void tell_of_end(const HeldJob& held, const SubmittedJob& job) const;
  void arrange_waiters();
  void start_waiter(HeldJob& held);
  void stop_waiter(HeldJob& held) const;
  std::optional<Surroundings> surroundings_of(const HeldJob& held) const;
  SteadyTime now() const { return context_.steady(); }

  const MessageStore& store_;
  const RangeLocks& locks_;
  const Fd& wake_pipe_;
  const TellOfEnd& tell_;
  LaunchContext context_;

  std::map<JobId, HeldJob> jobs_;
  std::set<JobId> awaited_elsewhere_;  // unfinished when last read, and held by Slurm or another queue process
  SteadyTime next_scan_;
  SteadyTime next_question_to_slurm_;
  bool asks_slurm_ = false;
};

}  // namespace gpuvane
