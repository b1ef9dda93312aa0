#include "launch/submit/schedule.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "base/exit_status.h"
#include "base/units.h"
#include "host/directory.h"
#include "launch/limits/limit_values.h"
#include "launch/submit/waiter.h"
#include "process/child.h"

namespace gpuvane {
namespace {

// `gpuvane jobs` only writes to a job's journal, so a scan looks at the size of each. That takes a few microseconds
// on a local disk, and the period grows with the number of jobs.
constexpr Duration kShortestScanPeriod = 250ms;
constexpr Duration kScanPeriodPerJob = 2ms;

constexpr Duration kSlurmQuestionPeriod = 10s;

// After a waiter has failed, as it does while the driver is being replaced, the pause doubles up to the longest.
constexpr Duration kFirstRest = 250ms;
constexpr int kMostRestDoublings = 7;

std::optional<std::uintmax_t> journal_size_of(JobId id) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(journal_path(job_directory(id)), error);
  return error ? std::nullopt : std::optional(size);
}

void close_all_but_streams() {
  std::vector<int> open;
  for (Directory listing("/dev/fd"); const char* const name = listing ? listing.next() : nullptr;)
    open.push_back(parse_integer<int>(name).value_or(0));
  for (const int descriptor : open) {
    if (descriptor > STDERR_FILENO) close(descriptor);
  }
}

}  // namespace

Message Handover::to_message() const {
  Message message{"job", format_job_id(id), cards};
  surroundings.append_to(message);
  return message;
}

std::optional<Handover> Handover::from(const Message& message) {
  const MessageFields fields(message);
  const auto job = parse_job_id(fields.text(1));
  if (fields.kind() != "job" || !job) return std::nullopt;
  return Handover{*job, std::string(fields.text(2)), Surroundings::from(message, 3)};
}

Schedule::Schedule(const MessageStore& store, const RangeLocks& locks, const Fd& wake_pipe, const TellOfEnd& tell,
                   LaunchContext context)
    : store_(store), locks_(locks), wake_pipe_(wake_pipe), tell_(tell), context_(std::move(context)) {
  store_.for_each([&](ByteRange stored, const Message& handover) { std::ignore = enter(stored, handover); });
  // The process before us may have been killed between erasing a job and unlocking it.
  for (JobId first = 1; const auto& [id, held] : jobs_) {
    if (id > first) locks_.unlock({first, id - first});
    first = id + 1;
  }
  const std::uint64_t rest = jobs_.empty() ? 1 : std::uint64_t{jobs_.rbegin()->first} + 1;
  locks_.unlock({rest, arriving_byte(0).start + 1 - rest});
}

Result<> Schedule::hold(const Message& handover) {
  return store_.add(handover).and_then([&](ByteRange stored) { return enter(stored, handover); });
}

Result<> Schedule::enter(ByteRange stored, const Message& handover) {
  const auto read = Handover::from(handover);
  const auto locked = read ? locks_.lock(held_byte(read->id)) : failure("it was not understood");
  if (!locked) {
    store_.erase(stored);
    return failure("the queue cannot hold the job: {}", locked.error().message);
  }
  // A job comes twice if the process before us was killed before it could answer.
  if (const auto earlier = jobs_.find(read->id); earlier != jobs_.end()) store_.erase(earlier->second.stored);
  jobs_[read->id] = {.contender = {.id = read->id, .cards = read->cards}, .stored = stored};
  return {};
}

void Schedule::note_exit(int pid, int wait_status) {
  const auto found = std::ranges::find(jobs_, pid, [](const auto& entry) { return entry.second.waiter; });
  if (found == jobs_.end()) return;
  HeldJob& held = found->second;
  held.waiter = 0;
  held.is_waiters_parent = false;
  const int status = exit_status_of(wait_status);
  if (status != 0 && status != status_of_signal(SIGKILL) && status != status_of_signal(SIGTERM))
    held.rests_until = now() + kFirstRest * (1 << std::min(held.failures++, kMostRestDoublings));
}

void Schedule::advance() {
  const bool scans = now() >= next_scan_;
  asks_slurm_ = scans && now() >= next_question_to_slurm_;
  if (asks_slurm_) next_question_to_slurm_ = now() + kSlurmQuestionPeriod;
  if (scans) {
    next_scan_ = now() + std::max(kShortestScanPeriod, kScanPeriodPerJob * std::ssize(jobs_));
    awaited_elsewhere_.clear();
  }
  // A job waits only for older ones, so one pass in this order settles a whole chain.
  for (auto entry = jobs_.begin(); entry != jobs_.end();) {
    HeldJob& held = entry->second;
    if (held.stage == Stage::pending) follow_dependencies(held);
    const bool is_quiet = held.stage == Stage::pending && !held.contender.has_waiter && held.journal_size;
    if ((is_quiet && (!scans || journal_size_of(entry->first) == held.journal_size)) || look_at(held)) {
      ++entry;
    } else {
      let_go(held);
      entry = jobs_.erase(entry);
    }
  }
  arrange_waiters();
}

// Returns false if the job need not be held any longer.
bool Schedule::look_at(HeldJob& held) {
  const JobId id = held.contender.id;
  if (held.stage == Stage::arriving && is_locked(locks_, arriving_byte(id))) return true;
  if (!job_exists(id)) {
    stop_waiter(held);
    if (held.stage == Stage::arriving) std::ignore = remove_job_folder(id);
    return false;
  }
  held.journal_size = journal_size_of(id);
  const auto job = read_submitted_job(id, context_);
  if (!job) {
    // The disk may come back. If the journal is damaged instead, `gpuvane jobs rm` ends this.
    held.journal_size.reset();
    return true;
  }
  const bool has_arrived = held.stage == Stage::arriving;
  if (has_arrived) take_in(held, *job);
  if (!held.is_waiters_parent)
    held.waiter = job->has_waiter && is_waiter_of(job->note.waiter, job->directory, context_) ? job->note.waiter : 0;
  held.contender.has_waiter = held.waiter != 0 || job->has_waiter;
  held.contender.room = held.waiter != 0 && job->note.waiter == held.waiter ? job->note.room : std::nullopt;

  if (!job->is_over()) {
    held.stage = job->state == SubmittedState::running || job->has_processes ? Stage::running : Stage::pending;
    if (has_arrived && held.stage == Stage::pending) follow_dependencies(held);
    return true;
  }
  held.stage = Stage::over;
  // A waiter records what the job used, and then ends. That of a job which never ran may be stuck in the driver.
  if (!job->job.end) stop_waiter(held);
  if (held.contender.has_waiter) return true;
  tell_of_end(held, *job);
  return false;
}

void Schedule::take_in(HeldJob& held, const SubmittedJob& job) {
  Contender& contender = held.contender;
  contender.priority = job.priority();
  contender.lane = job.option(kLaneKey);
  contender.need.count = parse_positive(job.option("num-gpus")).value_or(1);
  if (const auto mib = parse_reservation_size(job.option("mem"))) contender.need.mib = *mib;
  if (const auto timeout = parse_duration(job.option("timeout"))) held.timeout = *timeout;
  held.after = job.after();
  awaited_elsewhere_.erase(job.id);
}

void Schedule::follow_dependencies(HeldJob& held) {
  std::string reason;
  std::erase_if(held.after, [&](JobId id) {
    if (jobs_.contains(id) || awaited_elsewhere_.contains(id)) return false;
    auto other = read_submitted_job(id, context_);
    if (other && other->slurm && asks_slurm_) {
      for (SubmittedJob& current : read_submitted_jobs({&id, 1}, [](std::string_view) {}, context_))
        other = std::move(current);
    }
    if (other && other->state == SubmittedState::done) return true;
    if (other ? !other->is_over() : job_exists(id)) {
      awaited_elsewhere_.insert(id);
    } else {
      const std::string_view fate = other ? kSubmittedStateNames.name(other->state) : "removed";
      reason = fmt::format("it was to follow {}, which {}{}", format_job_id(id), fate == "failed" ? "" : "was ", fate);
    }
    return false;
  });
  if (reason.empty()) return;
  std::ignore = end_unstarted(job_directory(held.contender.id), cancel_record(kOnlyJob), reason);
  held.journal_size.reset();
}

void Schedule::let_go(const HeldJob& held) {
  store_.erase(held.stored);
  locks_.unlock(held_byte(held.contender.id));
}

void Schedule::tell_of_end(const HeldJob& held, const SubmittedJob& job) const {
  // Whoever cancels a job that waits knows of its end, and may be cancelling hundreds.
  const bool is_known = job.state == SubmittedState::cancelled && !job.job.end && job.reason().empty();
  if (job.launch.diagnosis.notify.empty() || is_known) return;
  const auto surroundings = surroundings_of(held);
  if (!surroundings) return;
  std::ignore = fork_child([&] {
    close_all_but_streams();
    setsid();
    std::ignore = surroundings->enter();
    tell_(job);
    return 0;
  });
}

void Schedule::arrange_waiters() {
  std::vector<const Contender*> contenders;
  for (auto& [id, held] : jobs_) {
    Contender& contender = held.contender;
    contender.is_resting = now() < held.rests_until;
    if (held.stage == Stage::running && !contender.has_waiter && !contender.is_resting) start_waiter(held);
    if (held.stage != Stage::pending || !held.after.empty()) continue;
    if (!held.ready_since) held.ready_since = now();
    contender.is_late = held.timeout && now() - *held.ready_since >= *held.timeout;
    contenders.push_back(&contender);
  }
  const Turns turns = take_turns(std::move(contenders));
  for (const JobId id : turns.stop) stop_waiter(jobs_.at(id));
  for (const JobId id : turns.start) start_waiter(jobs_.at(id));
}

void Schedule::start_waiter(HeldJob& held) {
  const auto job = read_submitted_job(held.contender.id, context_);
  const auto surroundings = surroundings_of(held);
  held.journal_size.reset();
  if (!job || !surroundings || job->is_over()) return;
  std::optional<Duration> left;
  if (held.timeout) left = std::max<Duration>(*held.timeout - (now() - held.ready_since.value_or(now())), 0s);
  held.waiter = spawn_waiter(*job, *surroundings, wake_pipe_, left).value_or(0);
  held.is_waiters_parent = held.contender.has_waiter = held.waiter != 0;
  if (held.waiter == 0) held.rests_until = now() + kFirstRest;
}

void Schedule::stop_waiter(HeldJob& held) const {
  // SIGTERM would end the job too, if that has just started.
  if (held.waiter != 0) kill(held.waiter, SIGKILL);
  held.contender.room.reset();
}

std::optional<Surroundings> Schedule::surroundings_of(const HeldJob& held) const {
  const auto message = store_.read(held.stored);
  auto handover = message ? Handover::from(*message) : std::nullopt;
  return handover ? std::optional(std::move(handover->surroundings)) : std::nullopt;
}

Duration Schedule::time_to_rest() const { return next_scan_ - now(); }

std::vector<int> Schedule::waiters() const {
  std::vector<int> pids;
  for (const auto& [id, held] : jobs_) {
    if (held.waiter != 0) pids.push_back(held.waiter);
  }
  return pids;
}

}  // namespace gpuvane
