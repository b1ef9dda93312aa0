#pragma once

// What a journal's records mean. A sweep has no state but this.

#include <array>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/enum_names.h"
#include "base/time.h"
#include "launch/sweep/journal/journal.h"
#include "launch/sweep/plan/plan.h"
#include "options/diagnosis_options.h"

namespace gpuvane {

enum class JobState { pending, running, done, failed, cancelled };
inline constexpr EnumNames<JobState, 5> kJobStateNames{{"pending", "running", "done", "failed", "cancelled"}};

// How one attempt ended. `lost` means that a reboot or a killed keeper left it without an exit status, and `hung` that
// --end-hung ended it.
enum class Ending { exited, out_of_memory, timed_out, interrupted, lost, hung };
inline constexpr EnumNames<Ending, 6> kEndingNames{
    {"exited", "out_of_memory", "timed_out", "interrupted", "lost", "hung"}};

// The GPUs that a job was given.
struct JobGpus {
  // As the journal has them: "0,1". Slurm may name cards by UUID instead, and those have no index.
  std::string text;
  std::vector<int> indices;

  static JobGpus parse(std::string_view text);
};

struct JobStart {
  WallTime time;
  int keeper = 0;
  JobGpus gpus;
  std::optional<double> reserved_mib;
  std::string node;  // under Slurm
};

// The process of a job's command, which leads a process group.
struct CommandProcess {
  int pid = 0;
  std::uint64_t start_ticks = 0;  // tells it from a later process with the same pid
};

struct JobMetric {
  std::string name;
  std::optional<double> value;
};

struct JobEnd {
  Ending ending = Ending::exited;
  std::optional<int> status;
  std::optional<Duration> run_time;

  // These three are printable, and empty unless the job failed by itself.
  std::string cause;  // as in the `died` finding
  std::string last_error;
  std::string last_line;  // of its output, if no line of that reads as an error

  std::vector<JobMetric> metrics;

  std::optional<double> metric(std::string_view name) const;
};

struct JobUsage {
  std::optional<double> peak_mib;  // on its fullest card
  std::optional<double> utilization_percent;
  std::optional<double> energy_j;
};

// What is known of one job. `start`, `end` and `usage` are those of its last attempt.
struct SweepJob {
  JobState state = JobState::pending;
  bool is_cancelled = false;  // it may still be running
  bool is_left_out = false;   // it was cancelled only because the sweep was run without its values
  int attempts = 0;
  int failures = 0;  // not counting those that more memory may mend
  int losses = 0;
  std::optional<double> outgrown_mib;  // the largest reservation with which it ran out of memory
  std::optional<JobStart> start;
  std::optional<JobEnd> end;
  JobUsage usage;

  // The pid of its keeper while it runs. It is 0 until that has recorded the job's start.
  int keeper() const { return state == JobState::running ? start->keeper : 0; }
  bool outgrew_its_reservation() const {
    return end && end->ending == Ending::out_of_memory && start && start->reserved_mib;
  }
};

// A job that is with Slurm, queued or running.
struct Submission {
  std::string tag;  // of its array
  std::size_t index = 0;
  std::string array_id;  // empty until sbatch has answered
  // True if gpuvane itself has asked Slurm to cancel the task.
  bool is_withdrawn = false;
};

// One start of a launcher.
struct Launch {
  WallTime time;
  std::string host;
  std::string directory;  // where the jobs run
  // As the user typed them, by name. A resumed sweep starts from these.
  std::map<std::string, std::string> options;

  // The options that processes other than the launcher need. They are stored only among `options`.
  int retries = 0;
  std::optional<Duration> job_timeout;
  DiagnosisOptions diagnosis;
  std::vector<std::string> metrics;  // each NAME=REGEX

  bool runs_added_jobs = false;  // false for a launcher of version 0.1, which does not see them

  // It is empty if the option was not given.
  std::string option(std::string_view name) const {
    const auto found = options.find(std::string(name));
    return found == options.end() ? "" : found->second;
  }

  // The job of `gpuvane submit` never runs again by itself once its command has begun.
  bool runs_once() const { return options.contains(kSubmittedKey); }
  static constexpr const char* kSubmittedKey = "submitted";
};

// Adds the NAME of NAME=REGEX, unless it is there.
void add_metric_name(std::string_view metric, std::vector<std::string>& names);

// These return encoded records, ready to append to the journal.
std::string plan_records(const Plan& plan);
std::string addition_record(const PlanAddition& addition);
std::string launch_record(const Launch& launch);
std::string start_record(JobNumber job, const JobStart& start);
std::string process_record(JobNumber job, const CommandProcess& command);
std::string end_record(JobNumber job, const JobEnd& end);
std::string usage_record(JobNumber job, const JobUsage& usage);
std::string metrics_record(JobNumber job, std::span<const JobMetric> metrics);
std::string cause_record(JobNumber job, std::string_view cause);
std::string cancel_record(JobNumber job);
std::string left_out_record(JobNumber job);
std::string retry_record(JobNumber job);
std::string excuse_record(JobNumber job);  // one of its failures does not count
std::string submit_record(const std::string& tag, std::span<const JobNumber> jobs);
std::string array_record(const std::string& tag, const std::string& array_id);
std::string withdraw_record(JobNumber job);
std::string settled_record(JobNumber job);

JobEnd read_end(const JournalRecord& record);

class SweepState {
 public:
  // Updates the state with one record, and returns the job that the record is about, if any. Records of unknown kinds
  // are ignored.
  Result<std::optional<JobNumber>> apply(const JournalRecord& record);

  // False if the journal ends before its plan does.
  bool has_plan() const { return size_ > 0; }

  const Plan& plan() const { return plan_; }
  const Launch& last_launch() const { return last_launch_; }
  const std::map<JobNumber, Submission>& submissions() const { return submissions_; }
  const std::map<JobNumber, CommandProcess>& commands() const { return commands_; }  // of running jobs
  std::size_t size() const { return size_; }
  const SweepJob& job(JobNumber number) const;
  std::size_t count(JobState state) const { return counts_.at(static_cast<std::size_t>(state)); }

  // Whether a failed job runs again, given the --retries of the last launch.
  bool will_be_retried(const SweepJob& job) const;
  bool should_run(const SweepJob& job) const { return job.state == JobState::pending || will_be_retried(job); }
  std::size_t awaiting_retry() const { return awaiting_retry_; }  // of those that count as failed

  // The names of the metrics of every launch, the earliest first.
  const std::vector<std::string>& metric_names() const { return metric_names_; }

  // Over the jobs that have succeeded.
  std::optional<Duration> mean_run_time() const;

 private:
  Result<> apply_to_plan(const JournalRecord& record);
  void apply_addition(const JournalRecord& record);
  void apply_launch(Launch launch);
  bool apply_to_submissions(const JournalRecord& record);
  void apply_to_commands(const JournalRecord& record, JobNumber number);
  void apply_to_job(const JournalRecord& record, SweepJob& job);

  bool has_version_ = false;
  Plan plan_;
  std::size_t size_ = 0;
  Launch last_launch_;
  std::vector<std::string> metric_names_;
  std::size_t awaiting_retry_ = 0;

  std::map<JobNumber, Submission> submissions_;
  std::map<JobNumber, CommandProcess> commands_;
  std::deque<SweepJob> jobs_;  // up to the highest-numbered job that has a record
  std::array<std::size_t, kJobStateNames.names.size()> counts_{};
  Duration total_run_time_{};
  long timed_jobs_ = 0;
};

}  // namespace gpuvane
