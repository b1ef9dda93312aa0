#include "launch/submit/submitted_job.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "launch/slurm/task.h"
#include "launch/slurm/tracker.h"

namespace gpuvane {
namespace {

SubmittedState submitted_state_of(const SweepJob& job, bool is_under_way) {
  if (job.state == JobState::done) return SubmittedState::done;
  if (job.state == JobState::cancelled) return SubmittedState::cancelled;
  if (job.state == JobState::failed)
    return job.end->ending == Ending::lost ? SubmittedState::lost : SubmittedState::failed;
  if (!is_under_way) return job.is_cancelled ? SubmittedState::cancelled : SubmittedState::lost;
  return job.state == JobState::running ? SubmittedState::running : SubmittedState::pending;
}

SubmittedJob describe_submitted(const JobSelection& selection) {
  const SweepFolder& folder = selection.folder;
  const SweepState& state = folder.state();
  SubmittedJob job{.id = *selection.submitted,
                   .directory = folder.directory(),
                   .command = printable(state.plan().line_of(kOnlyJob)),
                   .launch = state.last_launch(),
                   .state = submitted_state_of(state.job(kOnlyJob), selection.is_under_way()),
                   .job = state.job(kOnlyJob),
                   .note = read_note(folder.directory()),
                   .has_waiter = folder.liveness().has_launcher,
                   .has_processes = !folder.liveness().jobs.empty()};
  // A job that was retried and has not started since must not show the result of its earlier run.
  const SweepJob& known = state.job(kOnlyJob);
  const bool was_cancelled_early =
      known.state == JobState::cancelled && known.start && known.start->time < job.launch.time;
  if (known.state == JobState::pending || was_cancelled_early || !job.reason().empty()) {
    job.job = {.state = known.state, .attempts = known.attempts};
    if (known.state == JobState::failed) job.job.end = known.end;
  }
  if (job.job.end) job.run_time = job.job.end->run_time;
  if (job.state == SubmittedState::running) job.run_time = folder.age_of(kOnlyJob);
  if (!state.submissions().empty()) job.slurm = state.submissions().begin()->second;
  return job;
}

// Whether Slurm's queue shows something that the job's journal lacks.
bool lags_behind(const SubmittedJob& job, const slurm::TasksByTag& queue) {
  const auto task = queue.find({job.slurm->tag, job.slurm->index});
  if (task == queue.end() || task->second.is_over()) return true;
  return task->second.state == slurm::TaskState::running && job.state != SubmittedState::running;
}

// Each question loads the cluster's controller, so one is asked for all jobs, and another only for each that has moved.
Result<> follow_slurm(std::span<SubmittedJob> jobs, const LaunchContext& context) {
  if (std::ranges::none_of(jobs, [](const SubmittedJob& job) { return job.slurm.has_value(); })) return {};
  const auto queue = slurm::read_queue();
  if (!queue) return propagate(queue);
  for (SubmittedJob& job : jobs) {
    if (!job.slurm || !lags_behind(job, *queue)) continue;
    auto folder = SweepFolder::open(job.directory, Journal::Access::append, context);
    auto current = folder.and_then(slurm::catch_up).and_then([&] { return read_submitted_job(job.id, context); });
    if (!current) return propagate(current);
    job = std::move(*current);
  }
  return {};
}

struct IdRange {
  JobId first = 0;
  JobId last = 0;
};

// "j5", "j5-9" or "j5-j9"
std::optional<IdRange> parse_id_range(std::string_view item) {
  const auto ends = split(item, '-');
  const auto first = parse_job_id(ends.front());
  const auto last = ends.back().starts_with('j') ? parse_job_id(ends.back()) : parse_integer<JobId>(ends.back());
  return ends.size() <= 2 && first && last ? std::optional(IdRange{*first, *last}) : std::nullopt;
}

}  // namespace

int SubmittedJob::priority() const { return parse_integer<int>(option("priority")).value_or(0); }

std::vector<JobId> SubmittedJob::after() const {
  const std::string list = option("after");
  std::vector<JobId> ids;
  for (const std::string_view word : split(list, ',')) {
    if (const auto other = parse_job_id(word)) ids.push_back(*other);
  }
  return ids;
}

Result<SubmittedJob> read_submitted_job(JobId id, const LaunchContext& context) {
  const auto read = [&] { return select_submitted(id, Journal::Access::read, context).map(describe_submitted); };
  auto job = read();
  // It may have been retried between the reading of its locks and that of its journal.
  return job && job->state == SubmittedState::lost ? read() : job;
}

std::vector<SubmittedJob> read_submitted_jobs(std::span<const JobId> ids,
                                              const std::function<void(std::string_view)>& warn,
                                              const LaunchContext& context) {
  std::vector<SubmittedJob> jobs;
  for (const JobId id : ids) {
    if (auto job = read_submitted_job(id, context)) {
      jobs.push_back(std::move(*job));
    } else if (job_exists(id)) {
      warn(job.error().message);
    }
  }
  if (const auto followed = follow_slurm(jobs, context); !followed)
    warn("the jobs that are with Slurm may be further on: " + followed.error().message);
  return jobs;
}

std::optional<SubmittedJob> read_ended_task(const std::string& directory, const std::string& tag,
                                            const LaunchContext& context) {
  const auto id = parse_job_id(split(directory, '/').back());
  const auto folder = SweepFolder::open(directory, Journal::Access::read, context);
  auto records =
      Journal::open(slurm::tasks_directory(directory) + '/' + slurm::task_file_name(tag, 0), Journal::Access::read);
  if (!id || !folder || !records) return std::nullopt;
  SweepState state = folder->state();
  std::ignore =
      records->read_new([&](const JournalRecord& record) { return state.apply(record).map([](const auto&) {}); });
  const SweepJob& job = state.job(kOnlyJob);
  if (!job.end) return std::nullopt;
  return SubmittedJob{.id = *id,
                      .directory = directory,
                      .command = printable(state.plan().line_of(kOnlyJob)),
                      .launch = state.last_launch(),
                      .state = submitted_state_of(job, /*is_under_way=*/false),
                      .job = job,
                      .run_time = job.end->run_time};
}

std::vector<JobId> followers_of(std::span<const JobId> ids, const std::function<bool(const SubmittedJob&)>& counts,
                                const LaunchContext& context) {
  std::set<JobId> chain(ids.begin(), ids.end());
  std::vector<JobId> followers;
  // A job follows only older ones, so one pass finds a whole chain.
  for (const JobId id : list_job_ids()) {
    if (chain.empty() || id < *chain.begin() || chain.contains(id)) continue;
    const auto job = read_submitted_job(id, context);
    if (!job || !counts(*job)) continue;
    if (std::ranges::none_of(job->after(), [&](JobId other) { return chain.contains(other); })) continue;
    chain.insert(id);
    followers.push_back(id);
  }
  return followers;
}

bool names_job_ids(std::string_view word) {
  return std::ranges::all_of(split(word, ','), [](std::string_view item) { return parse_id_range(item).has_value(); });
}

Result<std::vector<JobId>> find_submitted(std::string_view word, const LaunchContext& context) {
  if (word.empty()) return std::vector<JobId>();
  if (const auto id = parse_job_id(word); id && job_exists(*id)) return std::vector{*id};
  std::vector<JobId> ids = list_job_ids();
  if (!names_job_ids(word)) {
    std::erase_if(ids, [&](JobId id) { return read_submitted_job(id, context).map(&SubmittedJob::name) != word; });
    return ids;
  }
  std::set<JobId> named;
  for (const std::string_view item : split(word, ',')) {
    const IdRange range = *parse_id_range(item);
    const auto first = std::ranges::lower_bound(ids, range.first);
    if (first == ids.end() || *first > range.last)
      return bad_input("there is no job {}; `gpuvane jobs` lists them", item);
    named.insert(first, std::ranges::upper_bound(ids, range.last));
  }
  return std::vector(named.begin(), named.end());
}

Result<> end_unstarted(const std::string& directory, std::string_view record, std::string_view reason) {
  write_note(directory, {.text = printable(reason.substr(0, reason.find('\n')))});
  return Journal::open(journal_path(directory), Journal::Access::append).and_then([&](const Journal& journal) {
    return journal.append(record);
  });
}

}  // namespace gpuvane
