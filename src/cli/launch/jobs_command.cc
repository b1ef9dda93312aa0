#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "base/units.h"
#include "cli/console.h"
#include "cli/launch/commands.h"
#include "cli/launch/job_table.h"
#include "cli/launch/sweep.h"
#include "launch/slurm/tracker.h"

namespace gpuvane {
namespace {

constexpr Duration kJournalPeriod = 100ms;
constexpr Duration kSlurmPeriod = 2s;

// What the operands name.
struct JobSelection {
  std::string name;
  SweepFolder folder;
  std::vector<JobNumber> jobs;  // none for all

  // Sleeps a little, and reads what has happened meanwhile. A launcher that is alive asks Slurm for us.
  Result<> advance() {
    const bool asks_slurm = !folder.liveness().has_launcher && !folder.state().submissions().empty();
    std::this_thread::sleep_for(asks_slurm ? kSlurmPeriod : kJournalPeriod);
    if (asks_slurm) std::ignore = slurm::catch_up(folder);  // if it does not answer now, it may next time
    return folder.refresh();
  }

  std::vector<JobNumber> jobs_where(const std::function<bool(JobState)>& wanted) const {
    std::vector<JobNumber> found;
    for (std::size_t i = 0; i < (jobs.empty() ? folder.state().size() : jobs.size()); ++i) {
      const JobNumber job = jobs.empty() ? i + 1 : jobs[i];
      if (wanted(folder.state_of(job))) found.push_back(job);
    }
    return found;
  }
};

bool is_unfinished(JobState state) { return state == JobState::pending || state == JobState::running; }

bool names_jobs(std::string_view word) {
  return !word.empty() && word.find_first_not_of("0123456789-,") == std::string_view::npos;
}

Result<> add_job_numbers(std::string_view word, JobSelection& selection) {
  const std::size_t size = selection.folder.state().size();
  for (const std::string_view item : split(word, ',')) {
    const auto ends = split(item, '-');
    const auto first = parse_integer<JobNumber>(ends.front());
    const auto last = parse_integer<JobNumber>(ends.back());
    if (ends.size() > 2 || !first || !last || *first == 0 || *first > *last || *last > size) {
      return bad_input("'{}' is not among the jobs of {}, which are 1-{}", printable(item), printable(selection.name),
                       size);
    }
    for (JobNumber job = *first; job <= *last; ++job) selection.jobs.push_back(job);
  }
  return {};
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

Result<JobSelection> select_jobs(std::span<const std::string> words, std::optional<std::string> sweep,
                                 Journal::Access access) {
  if (!sweep && !words.empty() && !names_jobs(words.front())) {
    sweep = words.front();
    words = words.subspan(1);
  }
  const auto entry = find_sweep(sweep);
  if (!entry) return propagate(entry);
  auto folder = open_current(entry->directory, access);
  if (!folder) return propagate(folder);
  JobSelection selection{entry->name, std::move(*folder)};
  for (const std::string& word : words) {
    if (const auto added = add_job_numbers(word, selection); !added) return propagate(added);
  }
  return selection;
}

// Prints logs as they grow, under headings if there are several.
class LogPrinter {
 public:
  LogPrinter(std::string directory, bool with_headings)
      : directory_(std::move(directory)), with_headings_(with_headings) {}

  // False if the reader has gone.
  Result<bool> print_new(JobNumber job) {
    const std::string path = job_file_path(directory_, job, "log");
    const auto log = open_file(path, O_RDONLY | O_NONBLOCK);
    if (!log && access(path.c_str(), F_OK) == 0) return propagate(log);  // one that was deleted is no error
    std::string text(std::size_t{1} << 16, '\0');
    for (long& offset = offsets_[job]; log;) {
      const ssize_t count = pread(log->get(), text.data(), text.size(), offset);
      if (count <= 0) break;
      offset += count;
      const bool is_another = with_headings_ && std::exchange(last_, job) != job;
      const std::string heading = is_another ? fmt::format("{}==> job {} <==\n", ends_line_ ? "" : "\n", job) : "";
      ends_line_ = text[count - 1] == '\n';
      if (auto written = write_output(STDOUT_FILENO, heading + text.substr(0, count)); !written.value_or(false))
        return written;
    }
    return true;
  }

 private:
  std::string directory_;
  bool with_headings_;
  std::map<JobNumber, long> offsets_;
  JobNumber last_ = 0;
  bool ends_line_ = true;
};

// Whether any of the jobs may still run without someone starting a launcher.
bool is_under_way(const JobSelection& selection) {
  const Liveness& alive = selection.folder.liveness();
  const auto& submitted = selection.folder.state().submissions();
  if (selection.jobs.empty()) return alive.has_launcher || !alive.jobs.empty() || !submitted.empty();
  return std::ranges::any_of(selection.jobs, [&](JobNumber number) {
    const SweepJob& job = selection.folder.state().job(number);
    const bool may_start = is_unfinished(job.state) || selection.folder.state().will_be_retried(job);
    return alive.jobs.contains(number) || submitted.contains(number) || (alive.has_launcher && may_start);
  });
}

std::map<JobNumber, int> finished_attempts(const SweepFolder& folder) {
  std::map<JobNumber, int> finished;
  for (JobNumber job = 1; job <= folder.state().size(); ++job) {
    const int attempts = folder.state().job(job).attempts;
    if (attempts > 0 && folder.state_of(job) != JobState::running) finished[job] = attempts;
  }
  return finished;
}

Result<int> print_logs(JobSelection& selection, bool follows) {
  LogPrinter printer(selection.folder.directory(), selection.jobs.size() != 1);
  const SweepState& state = selection.folder.state();
  // A job's log has been dealt with for so many attempts. Following a whole sweep starts with the jobs that are
  // running.
  auto complete = follows && selection.jobs.empty() ? finished_attempts(selection.folder) : std::map<JobNumber, int>();
  const std::set<JobNumber> named(selection.jobs.begin(), selection.jobs.end());
  // After the first round, only the running jobs and those with a new record can have more to print.
  for (auto jobs = selection.jobs_where([](JobState /*any*/) { return true; });;) {
    const bool is_last = !follows || !is_under_way(selection);
    std::set<JobNumber> next;
    for (const JobNumber job : jobs) {
      const int attempts = state.job(job).attempts;
      if (attempts == 0 || complete[job] == attempts || (!named.empty() && !named.contains(job))) continue;
      if (state.job(job).state == JobState::running) {
        next.insert(job);
      } else {
        complete[job] = attempts;
      }
      const auto printed = printer.print_new(job);
      if (!printed.value_or(false)) return printed.map([](bool /*delivered*/) { return kSuccess; });
    }
    if (is_last) return kSuccess;
    if (const auto read = selection.advance(); !read) return propagate(read);
    next.merge(selection.folder.take_changes());
    jobs.assign(next.begin(), next.end());
  }
}

Result<int> cancel_jobs(JobSelection& selection) {
  SweepFolder& folder = selection.folder;
  auto jobs = selection.jobs_where([](JobState state) { return is_unfinished(state) || state == JobState::failed; });
  std::erase_if(jobs, [&](JobNumber job) {
    return folder.state_of(job) == JobState::failed && !folder.state().will_be_retried(folder.state().job(job));
  });
  std::string records;
  for (const JobNumber job : jobs) records += cancel_record(job);
  if (const auto written = folder.record(records); !written) return propagate(written);
  for (const JobNumber job : jobs) {
    if (folder.state_of(job) != JobState::running) continue;
    folder.interrupt(job);
    if (!folder.liveness().has_launcher) folder.signal_orphan(job, SIGTERM);
  }
  if (const auto withdrawn = slurm::withdraw(folder, jobs, /*only_queued=*/false); !withdrawn)
    return propagate(withdrawn);
  say(fmt::format("cancelled {} of {}", count_of(jobs.size(), "job"), printable(selection.name)));
  return kSuccess;
}

Result<int> retry_jobs(JobSelection& selection) {
  SweepFolder& folder = selection.folder;
  // One that is done runs again only if it is named.
  const auto jobs = selection.jobs_where(
      [&](JobState state) { return !is_unfinished(state) && (state != JobState::done || !selection.jobs.empty()); });
  std::string records;
  for (const JobNumber job : jobs) records += retry_record(job);
  const std::size_t pending = folder.state().count(JobState::pending);
  if (const auto written = folder.record(records); !written) return propagate(written);
  say(fmt::format("{} of {} will run again{}", count_of(jobs.size(), "job"), printable(selection.name),
                  pending > 0 ? fmt::format(", beside {} that had yet to run", pending) : ""));
  if (folder.liveness().has_launcher || selection.jobs_where(is_unfinished).empty()) return kSuccess;
  return sweep_main({.settings = {{"dir", {folder.directory()}}, {"detach", {"true"}}}});
}

Result<int> wait_for_jobs(JobSelection& selection, std::optional<Duration> timeout, JobsFormat format) {
  const SteadyTime began = system_clock().steady();
  while (is_under_way(selection)) {
    if (timeout && system_clock().steady() - began >= *timeout) {
      say(fmt::format("gave up waiting for {}: {}", printable(selection.name), describe_counts(selection.folder)));
      return kTimedOut;
    }
    if (const auto read = selection.advance(); !read) return propagate(read);
  }
  if (const auto printed = print(format_jobs(selection.name, selection.folder, selection.jobs, format)); !printed)
    return printed;
  if (!selection.jobs_where(is_unfinished).empty()) {
    return failure("jobs are left, but no launcher; `gpuvane sweep --dir {}` resumes the sweep",
                   printable(quote_command({selection.folder.directory()})));
  }
  return selection.jobs_where([](JobState state) { return state != JobState::done; }).empty() ? kSuccess : kFailure;
}

Result<int> jobs_main(const Arguments& arguments) {
  JobsFormat format = JobsFormat::text;
  std::optional<Duration> timeout;
  OptionReader options(arguments);
  read_jobs_format(options, format);
  options.read("timeout", timeout, parse_duration);
  if (!options.result()) return propagate(options.result());

  constexpr std::array<std::string_view, 5> kActions{"list", "logs", "cancel", "retry", "wait"};
  std::span<const std::string> words = arguments.operands;
  const bool names_action = !words.empty() && std::ranges::count(kActions, words.front()) > 0;
  const std::string action = names_action ? words.front() : "list";
  if (names_action) words = words.subspan(1);
  if (action == "list" && words.empty() && !arguments.text("dir")) {
    const auto sweeps = list_sweeps();
    if (sweeps.empty() && format == JobsFormat::text) say("there is no sweep on this host; `gpuvane sweep` starts one");
    return print(format_sweeps(sweeps, format));
  }

  const bool changes_it = action == "cancel" || action == "retry";
  const bool names_sweep = arguments.text("dir") || (!words.empty() && !names_jobs(words.front()));
  if (changes_it && !names_sweep && list_sweeps().size() > 1)
    return bad_input("say which sweep to {}; `gpuvane jobs` lists them", action);
  auto selection =
      select_jobs(words, arguments.text("dir"), changes_it ? Journal::Access::append : Journal::Access::read);
  if (!selection) return propagate(selection);
  if (action == "logs") return print_logs(*selection, arguments.flag("follow"));
  if (action == "cancel") return cancel_jobs(*selection);
  if (action == "retry") return retry_jobs(*selection);
  if (action == "wait") return wait_for_jobs(*selection, timeout, format);
  return print(format_jobs(selection->name, selection->folder, selection->jobs, format));
}

}  // namespace

Command jobs_command() {
  return {.name = "jobs",
          .summary = "List sweeps and their jobs; read their logs; cancel, retry or wait for them",
          .examples =
              "  gpuvane jobs                       # the sweeps\n"
              "  gpuvane jobs train --format csv    # the jobs of one, by the start of its name or by its directory\n"
              "  gpuvane jobs logs -f 3             # job 3 of the latest sweep\n"
              "  gpuvane jobs cancel train 5-9\n"
              "  gpuvane jobs retry train && gpuvane jobs wait train\n",
          .options = {{"dir", "DIR", "The sweep's directory, in place of its name"},
                      kJobsFormatOption,
                      {"follow", "", "With logs: go on until the jobs have ended", 'f'},
                      {"timeout", "TIME", "With wait: give up after this long, and exit 4"}},
          .operands = {"WORD", "[list|logs|cancel|retry|wait] [SWEEP] [JOB...]", 0, kAnyNumber,
                       "list|logs|cancel|retry|wait"},
          .run = jobs_main};
}

}  // namespace gpuvane
