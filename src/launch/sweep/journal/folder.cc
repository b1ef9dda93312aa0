#include "launch/sweep/journal/folder.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <thread>

#include "base/file_creation.h"
#include "base/text.h"
#include "host/procfs.h"
#include "launch/sweep/keeper/job_keeper.h"
#include "launch/sweep/plan/widening.h"

namespace gpuvane {
namespace {

constexpr ByteRange kLauncherByte{0, 1};
constexpr ByteRange kTurnByte{kMaxJobs + 1, 1};

std::string lock_path(const std::string& directory) { return directory + "/lock"; }

bool has_journal(const std::string& directory) { return access(journal_path(directory).c_str(), F_OK) == 0; }

// This tries for a moment, because a launcher that was just killed may have a child that shares its lock until it
// execs.
Result<> take_launcher_lock(const RangeLocks& locks, const std::string& directory) {
  for (int tries = 0; tries < 10; ++tries) {
    const auto taken = locks.try_exclusive(kLauncherByte);
    if (!taken)
      return failure("cannot lock {}: {}; choose a --dir on a local disk", printable(lock_path(directory)),
                     taken.error().message);
    if (*taken) return {};
    std::this_thread::sleep_for(20ms);
  }
  return bad_input("another launcher is already running the sweep in {0}; see `gpuvane jobs {0}`",
                   printable(directory));
}

std::optional<unsigned> owner_of(int file) {
  struct stat entry{};
  return fstat(file, &entry) == 0 ? std::optional(entry.st_uid) : std::nullopt;
}

}  // namespace

std::string journal_path(const std::string& directory) { return directory + "/journal"; }

std::string job_file_path(const std::string& directory, JobNumber job, std::string_view extension) {
  return fmt::format("{}/logs/{}.{}", directory, job, extension);
}

Result<SweepFolder> SweepFolder::take(const std::string& directory, const Plan& plan, const LaunchContext& context) {
  auto file = make_directories(directory + "/logs", Privacy::internal).and_then([&] {
    return create_file(lock_path(directory), Privacy::internal, O_RDWR);
  });
  if (!file) return propagate(file);
  RangeLocks locks(std::move(file->fd));
  auto folder = take_launcher_lock(locks, directory)
                    .and_then([&] {
                      if (has_journal(directory)) return Result<>();
                      return replace_file(journal_path(directory), Privacy::internal, plan_records(plan));
                    })
                    .and_then([&] { return load(directory, std::move(locks), Journal::Access::append, context); });
  if (const auto ours = folder ? folder->check_is_ours(folder->locks_.descriptor()) : Result<>(); !ours)
    return propagate(ours);
  if (folder && !is_same_sweep(folder->state().plan(), plan)) {
    return bad_input(
        "{0} holds a different sweep, with {1}. Choose another --dir, or resume that one with `gpuvane sweep --dir "
        "{0}`",
        printable(directory), describe_difference(folder->state().plan(), plan));
  }
  return folder;
}

Result<SweepFolder> SweepFolder::open(const std::string& directory, Journal::Access access,
                                      const LaunchContext& context) {
  if (!has_journal(directory) && errno != EACCES)
    return bad_input("there is no sweep in {}; `gpuvane jobs` lists them", printable(directory));
  // A copy of a sweep may lack the lock file. Then none of its processes is alive.
  auto file = open_file(lock_path(directory), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  if (!file && ::access(lock_path(directory).c_str(), F_OK) == 0) return propagate(file);
  return load(directory, RangeLocks(file ? std::move(*file) : Fd()), access, context);
}

Result<SweepFolder> SweepFolder::load(const std::string& directory, RangeLocks locks, Journal::Access access,
                                      const LaunchContext& context) {
  auto journal = Journal::open(journal_path(directory), access);
  if (!journal) return propagate(journal);
  SweepFolder folder(directory, std::move(locks), std::move(*journal), context);
  if (const auto read = folder.refresh(); !read) return propagate(read);
  if (!folder.state_.has_plan())
    return bad_input("{} is not a sweep's journal, or is cut short", printable(journal_path(directory)));
  folder.is_loaded_ = true;
  return folder;
}

Result<> SweepFolder::check_is_ours(int own_file) const {
  if (const auto owner = owner_of(own_file); owner && owner == owner_of(journal_.descriptor())) return {};
  return bad_input("the sweep in {} is another user's; choose another --dir", printable(directory_));
}

Result<> SweepFolder::refresh() {
  if (const auto read = read_locks(); !read) return read;
  const auto read = read_journal();
  for (const auto& [job, command] : state_.commands()) {
    if (!liveness_.jobs.contains(job) && is_alive(command)) liveness_.jobs.insert(job);
  }
  return read;
}

Result<> SweepFolder::refresh_ends() {
  if (const auto read = read_journal(); !read) return read;
  std::vector<JobNumber> over;
  for (const JobNumber job : liveness_.jobs) {
    if (state_.job(job).state == JobState::running) continue;
    if (const auto held = locks_.list({job, 1}); held && held->empty()) over.push_back(job);
  }
  if (over.empty()) return {};
  if (const auto read = read_journal(); !read) return read;
  // A job that has started in between, and has lost its keeper already, is left for refresh() to judge.
  for (const JobNumber job : over) {
    if (state_.job(job).state != JobState::running) liveness_.jobs.erase(job);
  }
  return {};
}

Result<> SweepFolder::read_journal() {
  return journal_.read_new([&](const JournalRecord& record) {
    return state_.apply(record).map([&](std::optional<JobNumber> job) {
      if (job && is_loaded_) changes_.insert(*job);
    });
  });
}

Result<> SweepFolder::read_locks() {
  liveness_ = {};
  if (locks_.descriptor() < 0) return {};
  const auto held = locks_.list({0, kMaxJobs + 1});
  if (!held) return failure("cannot read the locks on {}: {}", printable(lock_path(directory_)), held.error().message);
  for (const ByteRange& lock : *held) {
    if (lock.start == 0) {
      liveness_.has_launcher = true;
    } else {
      liveness_.jobs.insert(lock.start);
    }
  }
  return {};
}

bool SweepFolder::is_alive(const CommandProcess& command) const {
  const auto stat = context_.processes().stat(command.pid);
  return stat && stat->start_ticks == command.start_ticks && stat->state != 'Z';
}

Result<> SweepFolder::record(std::string_view records) {
  return journal_.append(records).and_then([&] { return refresh(); });
}

Result<> SweepFolder::check_ends_can_be_written() const {
  const auto has_ended = [&](JobNumber job) {
    const auto command = state_.commands().find(job);
    return state_.job(job).state == JobState::running &&
           (command == state_.commands().end() || !is_alive(command->second));
  };
  return std::ranges::any_of(liveness_.jobs, has_ended) ? journal_.append(encode_message({"probe"})) : Result<>();
}

Result<RangeLocks> SweepFolder::lock_job(JobNumber job) {
  auto file = open_file(lock_path(directory_), O_RDONLY | O_NOFOLLOW);
  if (!file) return propagate(file);
  RangeLocks locks(std::move(*file));
  if (const auto locked = locks.lock({job, 1}); !locked)
    return failure("cannot lock {}: {}", printable(lock_path(directory_)), locked.error().message);
  liveness_.jobs.insert(job);
  return locks;
}

Result<RangeLocks> SweepFolder::take_turn() const {
  auto file = open_file(lock_path(directory_), O_RDWR | O_NOFOLLOW);
  if (!file) return propagate(file);
  for (RangeLocks locks(std::move(*file));; std::this_thread::sleep_for(20ms)) {
    const auto taken = locks.try_exclusive(kTurnByte);
    if (!taken) return failure("cannot lock {}: {}", printable(lock_path(directory_)), taken.error().message);
    if (*taken) return locks;
  }
}

void SweepFolder::give_up() const { locks_.unlock(kLauncherByte); }

bool SweepFolder::take_again() const { return locks_.try_exclusive(kLauncherByte).value_or(false); }

void SweepFolder::interrupt(JobNumber job) const {
  const auto& start = state_.job(job).start;
  if (start && is_keeper_of(start->keeper, directory_, job, context_)) kill(start->keeper, SIGTERM);
}

bool SweepFolder::signal_orphan(JobNumber job, int signal) const {
  const auto command = state_.commands().find(job);
  if (command == state_.commands().end() || is_keeper_of(state_.job(job).start->keeper, directory_, job, context_))
    return false;
  // Root may cancel anyone's sweep, so a forged journal must not make it signal a third user's process.
  const auto status = context_.processes().status(command->second.pid);
  return status && status->uid == owner_of(journal_.descriptor()) && is_alive(command->second) &&
         kill(-command->second.pid, signal) == 0;
}

Duration SweepFolder::age_of(JobNumber job) const {
  const auto command = state_.commands().find(job);
  const bool is_here = command != state_.commands().end() && is_alive(command->second);
  const Duration age =
      is_here ? process_age(command->second.start_ticks) : context_.wall() - state_.job(job).start->time;
  return std::max<Duration>(age, 0s);
}

JobState SweepFolder::state_of(JobNumber job) const {
  const SweepJob& known = state_.job(job);
  const bool is_lost = known.state == JobState::running && !liveness_.has_launcher && !liveness_.jobs.contains(job) &&
                       !state_.submissions().contains(job);
  if (!is_lost) return known.state;
  return known.is_cancelled ? JobState::cancelled : JobState::pending;
}

}  // namespace gpuvane
