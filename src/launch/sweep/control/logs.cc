#include "launch/sweep/control/logs.h"

#include <fcntl.h>
#include <unistd.h>

#include <map>
#include <set>
#include <string>

namespace gpuvane {
namespace {

// Hands over a log from `offset` on, and moves that along. Returns false if the receiver wants no more.
Result<bool> read_log_from(long& offset, const std::string& directory, JobNumber job, const LogReceiver& receive) {
  const std::string path = job_file_path(directory, job, "log");
  const auto log = open_file(path, O_RDONLY | O_NONBLOCK);
  if (!log && access(path.c_str(), F_OK) == 0) return propagate(log);
  if (!log) return true;  // a log that was deleted is no error
  std::string text(std::size_t{1} << 16, '\0');
  for (;;) {
    const ssize_t count = pread(log->get(), text.data(), text.size(), offset);
    if (count <= 0) return true;
    offset += count;
    if (auto taken = receive(job, {text.data(), static_cast<std::size_t>(count)}); !taken.value_or(false)) return taken;
  }
}

std::map<JobNumber, int> finished_attempts(const SweepFolder& folder) {
  std::map<JobNumber, int> finished;
  for (JobNumber job = 1; job <= folder.state().size(); ++job) {
    const int attempts = folder.state().job(job).attempts;
    if (attempts > 0 && folder.state_of(job) != JobState::running) finished[job] = attempts;
  }
  return finished;
}

}  // namespace

Result<> read_logs(JobSelection& selection, bool follows, const LogReceiver& receive) {
  const SweepState& state = selection.folder.state();
  std::map<JobNumber, long> offsets;
  // For each job, the number of attempts whose output has been read to its end.
  auto complete = follows && selection.jobs.empty() ? finished_attempts(selection.folder) : std::map<JobNumber, int>();
  const std::set<JobNumber> named(selection.jobs.begin(), selection.jobs.end());
  // After the first round, only the running jobs and those with a new record can have more output.
  for (auto jobs = selection.jobs_where([](JobState /*any*/) { return true; });;) {
    const bool is_last = !follows || !selection.is_under_way();
    std::set<JobNumber> next;
    for (const JobNumber job : jobs) {
      const int attempts = state.job(job).attempts;
      if (attempts == 0 || complete[job] == attempts || (!named.empty() && !named.contains(job))) continue;
      if (state.job(job).state == JobState::running) {
        next.insert(job);
      } else {
        complete[job] = attempts;
      }
      const auto taken = read_log_from(offsets[job], selection.folder.directory(), job, receive);
      if (!taken.value_or(false)) return taken.map([](bool /*wants_more*/) {});
    }
    if (is_last) return {};
    if (const auto read = selection.advance(); !read) return propagate(read);
    next.merge(selection.folder.take_changes());
    jobs.assign(next.begin(), next.end());
  }
}

}  // namespace gpuvane
