#pragma once

// What is known of a submitted job, as a value: reading a thousand leaves no file open.

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "launch/submit/job_note.h"
#include "launch/sweep/control/selection.h"

namespace gpuvane {

// Besides the options that the user gave, a submitted job's launch record has these. Its directory is empty, and the
// key Launch::kSubmittedKey holds a hash of that directory instead, by which `retry` notices another.
inline constexpr const char* kLaneKey = "lane";  // see Contender::lane

// A job is lost if a reboot or a kill ended all who knew its environment, or who could have seen its exit status.
enum class SubmittedState { pending, running, done, failed, cancelled, lost };
inline constexpr EnumNames<SubmittedState, 6> kSubmittedStateNames{
    {"pending", "running", "done", "failed", "cancelled", "lost"}};

struct SubmittedJob {
  JobId id = 0;
  std::string directory;  // its folder
  std::string command;    // as one printable line
  Launch launch;
  SubmittedState state = SubmittedState::pending;
  SweepJob job;
  std::optional<Duration> run_time;
  JobNote note;
  bool has_waiter = false;
  bool has_processes = false;  // a keeper or the command
  std::optional<Submission> slurm;

  bool is_over() const { return state != SubmittedState::pending && state != SubmittedState::running; }
  bool is_ending() const { return is_over() || job.is_cancelled; }

  std::string option(std::string_view key) const { return launch.option(key); }
  std::string name() const { return option("name"); }
  int priority() const;
  std::vector<JobId> after() const;

  // What its waiter last said that it waits for, if that still holds.
  std::string_view awaited() const { return has_waiter || !note.room ? note.text : std::string_view(); }

  // Why it ended without a start, if that is known.
  std::string_view reason() const { return is_over() && note.waiter == 0 ? note.text : std::string_view(); }
};

// Slurm is not asked.
Result<SubmittedJob> read_submitted_job(JobId id, const LaunchContext& context);

// Brings the jobs that are with Slurm up to date first. Jobs that cannot be read are left out, with a warning unless
// they have just been removed.
std::vector<SubmittedJob> read_submitted_jobs(std::span<const JobId> ids,
                                              const std::function<void(std::string_view)>& warn,
                                              const LaunchContext& context);

// For a Slurm task that has just run its job: the job as the journal will show it once the task's records are copied.
// It gives nothing if the task has recorded no end.
std::optional<SubmittedJob> read_ended_task(const std::string& directory, const std::string& tag,
                                            const LaunchContext& context);

// The jobs that a word names, oldest first: "j3", "j3,j5-9", or all that were given that --name. The result is empty
// if the word is neither ids nor a job's name.
Result<std::vector<JobId>> find_submitted(std::string_view word, const LaunchContext& context);

// The other jobs that are to follow one of `ids`, directly or by a chain of --after, and for which `counts` holds all
// along that chain. They come oldest first.
std::vector<JobId> followers_of(std::span<const JobId> ids, const std::function<bool(const SubmittedJob&)>& counts,
                                const LaunchContext& context);

// Whether find_submitted() would take the word for ids.
bool names_job_ids(std::string_view word);

// Ends a job that has not started. `record` says how.
Result<> end_unstarted(const std::string& directory, std::string_view record, std::string_view reason);

}  // namespace gpuvane
