#include "launch/sweep/control/selection.h"

#include <unistd.h>

#include <algorithm>
#include <thread>

#include "base/text.h"
#include "base/units.h"
#include "launch/slurm/tracker.h"

namespace gpuvane {

Result<> JobSelection::add(std::string_view list) {
  const std::size_t size = folder.state().size();
  for (const std::string_view item : split(list, ',')) {
    const auto ends = split(item, '-');
    const auto first = parse_integer<JobNumber>(ends.front());
    const auto last = parse_integer<JobNumber>(ends.back());
    if (ends.size() > 2 || !first || !last || *first == 0 || *first > *last || *last > size) {
      return bad_input("'{}' is not among the jobs of {}, which are 1-{}", printable(item), printable(name), size);
    }
    for (JobNumber job = *first; job <= *last; ++job) jobs.push_back(job);
  }
  return {};
}

std::vector<JobNumber> JobSelection::jobs_where(const std::function<bool(JobState)>& wanted) const {
  std::vector<JobNumber> found;
  for (std::size_t i = 0; i < (jobs.empty() ? folder.state().size() : jobs.size()); ++i) {
    const JobNumber job = jobs.empty() ? i + 1 : jobs[i];
    if (wanted(folder.state_of(job))) found.push_back(job);
  }
  return found;
}

bool JobSelection::is_under_way() const {
  const Liveness& alive = folder.liveness();
  const auto& with_slurm = folder.state().submissions();
  if (jobs.empty() || submitted) return is_held || alive.has_launcher || !alive.jobs.empty() || !with_slurm.empty();
  return std::ranges::any_of(jobs, [&](JobNumber number) {
    const SweepJob& job = folder.state().job(number);
    const bool may_start = is_unfinished(job.state) || folder.state().will_be_retried(job);
    return alive.jobs.contains(number) || with_slurm.contains(number) || (alive.has_launcher && may_start);
  });
}

Result<> JobSelection::advance() {
  constexpr Duration kJournalPeriod = 100ms;
  constexpr Duration kSlurmPeriod = 2s;
  // A launcher that is alive asks Slurm itself, and we need only read the journal.
  const bool asks_slurm = !folder.liveness().has_launcher && !folder.state().submissions().empty();
  std::this_thread::sleep_for(asks_slurm ? kSlurmPeriod : kJournalPeriod);
  if (asks_slurm) std::ignore = slurm::catch_up(folder);  // if it does not answer now, it may next time
  is_held = submitted && is_held_in_queue(*submitted);
  return folder.refresh();
}

bool names_jobs(std::string_view word) {
  return !word.empty() && word.find_first_not_of("0123456789-,") == std::string_view::npos;
}

Result<CatalogEntry> find_sweep(const std::optional<std::string>& word) {
  std::vector<CatalogEntry> sweeps = list_sweeps();
  if (word && access(journal_path(*word).c_str(), F_OK) == 0) {
    const std::string directory = absolute_directory(*word);
    const auto listed = std::ranges::find(sweeps, directory, &CatalogEntry::directory);
    return listed == sweeps.end() ? CatalogEntry{*word, directory} : *listed;
  }
  if (!word) {
    if (sweeps.empty()) return bad_input("there is no sweep on this host; `gpuvane sweep` starts one");
    return sweeps.back();
  }
  std::erase_if(sweeps, [&](const CatalogEntry& entry) { return word->empty() || !entry.name.starts_with(*word); });
  if (sweeps.size() == 1) return sweeps.front();
  return bad_input("{} '{}'; `gpuvane jobs` lists them",
                   sweeps.empty() ? "there is no sweep" : "the name of more than one sweep starts with",
                   printable(*word));
}

Result<SweepFolder> open_current(const std::string& directory, Journal::Access access,
                                 const std::function<void(std::string_view)>& warn, const LaunchContext& context) {
  auto folder = SweepFolder::open(directory, access, context);
  if (!folder || folder->state().submissions().empty()) return folder;
  auto writable = SweepFolder::open(directory, Journal::Access::append, context);
  const auto caught_up = writable.and_then(slurm::catch_up);
  if (caught_up) return writable;
  warn(fmt::format("the jobs of {} may be further on: {}", printable(directory), caught_up.error().message));
  return folder;
}

Result<JobSelection> select_submitted(JobId id, Journal::Access access, const LaunchContext& context) {
  if (!job_exists(id)) return bad_input("there is no job {}; `gpuvane jobs` lists them", format_job_id(id));
  const bool is_held = is_held_in_queue(id);
  return SweepFolder::open(job_directory(id), access, context).map([&](SweepFolder folder) {
    return JobSelection{format_job_id(id), std::move(folder), {kOnlyJob}, id, is_held};
  });
}

}  // namespace gpuvane
