#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include <fmt/ranges.h>

#include "base/units.h"
#include "cli/checks.h"
#include "cli/console.h"
#include "cli/launch/commands.h"
#include "cli/launch/job_report.h"
#include "cli/launch/submitted_jobs.h"
#include "cli/launch/sweep.h"
#include "cli/read_options.h"
#include "launch/sweep/control/control.h"
#include "launch/sweep/control/logs.h"
#include "process/shell_quote.h"
#include "report/sweep/job_order.h"

namespace gpuvane {
namespace {

Result<JobSelection> select_jobs(std::span<const std::string> words, std::optional<std::string> sweep,
                                 Journal::Access access) {
  if (!sweep && !words.empty() && !names_jobs(words.front())) {
    sweep = words.front();
    words = words.subspan(1);
  }
  const auto entry = find_sweep(sweep);
  if (!entry) return propagate(entry);
  auto folder = open_current(entry->directory, access, warn, live_context());
  if (!folder) return propagate(folder);
  JobSelection selection{entry->name, std::move(*folder)};
  for (const std::string& word : words) {
    if (const auto added = selection.add(word); !added) return propagate(added);
  }
  return selection;
}

// CSV has room for one table, which is that of the sweeps.
Result<int> print_everything(OutputFormat format) {
  const std::vector<CatalogEntry> sweeps = list_sweeps();
  const std::vector<JobId> ids = list_job_ids();
  if (sweeps.empty() && ids.empty() && format == OutputFormat::text)
    say("there is no sweep on this host, and no submitted job; `gpuvane sweep` and `gpuvane submit` start them");
  if (format == OutputFormat::csv && !ids.empty()) say("this lists the sweeps; add --submitted for the submitted jobs");
  std::vector<SweepOverview> overviews;
  for (const CatalogEntry& entry : sweeps) {
    if (const auto folder = open_current(entry.directory, Journal::Access::read, warn, live_context())) {
      overviews.push_back(overview_of(entry.name, *folder));
    } else {
      warn(folder.error().message);
    }
  }
  const auto rows = format == OutputFormat::csv ? std::vector<SubmittedRow>() : read_submitted_rows(ids);
  std::string text = format_sweeps(overviews, format, job_table_width(), [&](JsonWriter& json) {
    json.objects("jobs", rows, [&](const SubmittedRow& row) { write_submitted(json, row); });
  });
  if (format == OutputFormat::text && !rows.empty())
    text += (text.empty() ? "" : "\n") + format_submitted(rows, format, job_table_width());
  return print(text);
}

Result<int> print_jobs(const JobSelection& selection, OutputFormat format, std::string_view sort) {
  return sort_jobs(selection.folder, selection.jobs, sort).and_then([&](std::vector<JobNumber> jobs) {
    return print(format_jobs(selection.name, selection.folder, std::move(jobs), format, job_table_width()));
  });
}

// Unless a single job was named, a heading comes before each job's part.
Result<int> print_logs(JobSelection& selection, bool follows) {
  JobNumber last = 0;
  bool ends_line = true;
  const auto print_piece = [&](JobNumber job, std::string_view text) {
    const bool needs_heading = selection.jobs.size() != 1 && std::exchange(last, job) != job;
    const std::string heading = needs_heading ? fmt::format("{}==> job {} <==\n", ends_line ? "" : "\n", job) : "";
    ends_line = text.ends_with('\n');
    return write_output(STDOUT_FILENO, heading + std::string(text));
  };
  return read_logs(selection, follows, print_piece).map([] { return kSuccess; });
}

Result<int> cancel_selected(JobSelection& selection) {
  return cancel_jobs(selection).map([&](std::size_t count) {
    say(fmt::format("cancelled {} of {}", count_of(count, "job"), printable(selection.name)));
    return kSuccess;
  });
}

Result<int> retry_selected(JobSelection& selection) {
  const auto outcome = retry_jobs(selection);
  if (!outcome) return propagate(outcome);
  say(fmt::format(
      "{} of {} will run again{}", count_of(outcome->retried, "job"), printable(selection.name),
      outcome->already_pending > 0 ? fmt::format(", beside {} that had yet to run", outcome->already_pending) : ""));
  if (!outcome->needs_launcher) return kSuccess;
  return recall_sweep(selection.folder.directory(), warn, live_context()).and_then([](const SweepSetup& sweep) {
    return launch_detached(sweep, OutputFormat::text);
  });
}

Result<int> wait_for_selected(JobSelection& selection, std::optional<Duration> timeout, OutputFormat format,
                              std::string_view sort) {
  const SweepState& state = selection.folder.state();
  if (const auto checked = check_sort(sort, state.plan(), state.metric_names()); !checked) return propagate(checked);
  const auto outcome = wait_for_jobs(selection, timeout);
  if (!outcome) return propagate(outcome);
  if (*outcome == WaitOutcome::timed_out) {
    say(fmt::format("gave up waiting for {}: {}", printable(selection.name), describe_counts(selection.folder)));
    return kTimedOut;
  }
  if (const auto printed = print_jobs(selection, format, sort); !printed) return printed;
  if (*outcome == WaitOutcome::no_launcher) {
    return failure("jobs are left, but no launcher; `gpuvane sweep --dir {}` resumes the sweep",
                   printable(quote_command({selection.folder.directory()})));
  }
  return *outcome == WaitOutcome::all_done ? kSuccess : kFailure;
}

Result<> remove_one_sweep(const std::string& word) {
  if (names_jobs(word) && !find_sweep(word))
    return bad_input("`rm` removes a whole sweep, or submitted jobs such as j3");
  const auto entry = find_sweep(word);
  if (!entry) return propagate(entry);
  const std::string name = printable(entry->name);
  // The start of a name could be that of a submitted job which is already gone.
  if (word != entry->name && absolute_directory(word) != entry->directory)
    return bad_input("`rm` takes a sweep's whole name, as in `gpuvane jobs rm {}`", name);
  // A sweep whose journal is damaged is removed all the same.
  if (auto folder = open_current(entry->directory, Journal::Access::read, warn, live_context());
      folder && JobSelection{entry->name, std::move(*folder)}.is_under_way())
    return bad_input("{0} is running; `gpuvane jobs cancel {0}` ends it", name);
  return remove_sweep(*entry).map([&](bool is_deleted) {
    say(is_deleted
            ? "removed " + name
            : fmt::format("took {} off the list; its --dir {} is yours to delete", name, printable(entry->directory)));
  });
}

Result<int> remove_sweeps(std::vector<std::string> words, const std::optional<std::string>& directory) {
  if (directory) words.push_back(*directory);
  if (words.empty()) return bad_input("say which job or sweep to remove; `gpuvane jobs` lists them");
  if (words.size() > 1 && std::ranges::any_of(words, names_jobs))
    return bad_input("`rm` removes whole sweeps, and not some of their jobs");
  for (const std::string& word : words) {
    if (const auto removed = remove_one_sweep(word); !removed) return propagate(removed);
  }
  return kSuccess;
}

bool was_active_after_all_sweeps(JobId id) {
  const std::vector<CatalogEntry> sweeps = list_sweeps();
  std::error_code error;
  return sweeps.empty() || std::filesystem::last_write_time(journal_path(job_directory(id)), error) >
                               std::filesystem::last_write_time(journal_path(sweeps.back().directory), error);
}

// Gives nothing if the action is on a sweep.
Result<std::optional<SubmittedSelection>> choose_submitted(const std::string& action,
                                                           std::span<const std::string> words,
                                                           const Arguments& arguments) {
  if (arguments.flag("submitted")) {
    if (!words.empty() || arguments.text("dir"))
      return bad_input("--submitted means all submitted jobs; name no other");
    return SubmittedSelection{list_job_ids()};
  }
  if (arguments.text("dir")) return std::nullopt;
  const bool only_numbers = std::ranges::all_of(words, names_jobs);
  if (!only_numbers) return select_submitted_jobs(words);
  const std::vector<JobId> ids = list_job_ids();
  if (ids.empty()) return std::nullopt;
  if (!words.empty()) {
    if (!list_sweeps().empty() || find_sweep(words.front())) return std::nullopt;
    return bad_input("there is no sweep on this host; a submitted job's id has a j, as in j{}", words.front());
  }
  if (action == "cancel" || action == "retry" || action == "rm")
    return bad_input("say which job or sweep to {}, or --submitted; `gpuvane jobs` lists them",
                     action == "rm" ? "remove" : action);
  if (action == "list" || !was_active_after_all_sweeps(ids.back())) return std::nullopt;
  return SubmittedSelection{action == "wait" ? ids : std::vector{ids.back()}};
}

// A name stands for its newest job.
Result<int> report_submitted(const SubmittedSelection& chosen, const Arguments& arguments) {
  if (chosen.ids.empty() || (chosen.is_exact && chosen.ids.size() > 1))
    return bad_input("`jobs report` takes one job, as in `gpuvane jobs report j1`");
  const JobId id = chosen.ids.back();
  read_submitted_jobs({&id, 1}, warn, live_context());  // it brings a job that is with Slurm up to date
  return select_submitted(id, Journal::Access::read, live_context()).and_then([&](const JobSelection& selection) {
    return report_job(selection, arguments);
  });
}

Result<int> report_named_job(std::span<const std::string> words, const Arguments& arguments) {
  const auto submitted = choose_submitted("report", words, arguments);
  if (!submitted) return propagate(submitted);
  if (*submitted) return report_submitted(**submitted, arguments);
  return select_jobs(words, arguments.text("dir"), Journal::Access::read).and_then([&](const JobSelection& selection) {
    return report_job(selection, arguments);
  });
}

Result<int> act_on_submitted(const std::string& action, const SubmittedSelection& selection, const Arguments& arguments,
                             std::optional<Duration> timeout, OutputFormat format) {
  if (action == "logs") return print_submitted_logs(selection, arguments.flag("follow"));
  if (action == "cancel") return cancel_submitted(selection);
  if (action == "retry") return retry_submitted(selection);
  if (action == "rm") return remove_submitted(selection);
  if (action == "wait") return wait_for_and_print(selection, timeout, format);
  return print_submitted(selection, format);
}

constexpr std::array<std::string_view, 6> kActions{"list", "logs", "cancel", "retry", "wait", "rm"};

Result<int> act_on_sweep(const std::string& action, std::span<const std::string> words, bool names_action,
                         const Arguments& arguments, std::optional<Duration> timeout, OutputFormat format) {
  const std::string sort = arguments.text("sort").value_or("");
  if (action == "rm") return remove_sweeps({words.begin(), words.end()}, arguments.text("dir"));
  if (action == "list" && words.empty() && !arguments.text("dir"))
    return sort.empty() ? print_everything(format) : bad_input("--sort needs the name of a sweep, or --submitted");

  const bool changes_it = action == "cancel" || action == "retry";
  const bool names_sweep = arguments.text("dir") || (!words.empty() && !names_jobs(words.front()));
  if (changes_it && !names_sweep && list_sweeps().size() > 1)
    return bad_input("say which sweep to {}; `gpuvane jobs` lists them", action);
  auto selection =
      select_jobs(words, arguments.text("dir"), changes_it ? Journal::Access::append : Journal::Access::read);
  // The word may have been meant as an action, as in `jobs kill j1`.
  if (!selection && !names_action && !words.empty() && !names_jobs(words.front()) && !find_sweep(words.front()))
    return bad_input("{}\nThe actions are {} and report", selection.error().message, fmt::join(kActions, ", "));
  if (!selection) return propagate(selection);
  if (action == "logs") return print_logs(*selection, arguments.flag("follow"));
  if (action == "cancel") return cancel_selected(*selection);
  if (action == "retry") return retry_selected(*selection);
  if (action == "wait") return wait_for_selected(*selection, timeout, format, sort);
  return print_jobs(*selection, format, sort);
}

Result<int> jobs_main(const Arguments& arguments) {
  if (!arguments.operands.empty() && arguments.operands.front() == "report")
    return report_named_job(std::span(arguments.operands).subspan(1), arguments);
  for (const std::string_view name : {kOutputOption.name, kFailOnOption.name, kBriefOption.name}) {
    if (arguments.was_given(name)) return bad_input("--{} is for `jobs report`", name);
  }
  const auto format = choose_format(arguments, kJobTableFormats);
  if (!format) return propagate(format);
  std::optional<Duration> timeout;
  OptionReader options(arguments);
  options.read("timeout", timeout, parse_duration);
  if (!options.result()) return propagate(options.result());

  std::span<const std::string> words = arguments.operands;
  const bool names_action = !words.empty() && std::ranges::count(kActions, words.front()) > 0;
  const std::string action = names_action ? words.front() : "list";
  if (names_action) words = words.subspan(1);
  if (action != "wait" && arguments.was_given("timeout")) warn("ignoring --timeout, which is for `jobs wait`");
  auto submitted = choose_submitted(action, words, arguments);
  if (!submitted) return propagate(submitted);
  if (*submitted) (*submitted)->sort = arguments.text("sort").value_or("");
  if (*submitted) return act_on_submitted(action, **submitted, arguments, timeout, *format);
  return act_on_sweep(action, words, names_action, arguments, timeout, *format);
}

}  // namespace

Command jobs_command() {
  return {
      .name = "jobs",
      .summary = "List submitted jobs and sweeps; read logs and reports; cancel, retry, remove or wait for them",
      .examples =
          "  gpuvane jobs                       # the sweeps and the submitted jobs\n"
          "  gpuvane jobs logs -f j1            # a submitted job, by its id or its name\n"
          "  gpuvane jobs train --format csv    # a sweep's jobs, by the start of its name or by its directory\n"
          "  gpuvane jobs logs -f 3             # job 3 of the latest sweep\n"
          "  gpuvane jobs report train 3        # why it was slow, or died\n"
          "  gpuvane jobs cancel train 5-9\n"
          "  gpuvane jobs retry train && gpuvane jobs wait train\n",
      .options = {{"dir", "DIR", "The sweep's directory, in place of its name"},
                  {"format", "text|csv|json",
                   "The format to write (default: text); report has those of `gpuvane report`"},
                  {"submitted", "", "Act on all submitted jobs"},
                  {kOutputOption.name, "FILE", "With report, write to this file; its extension picks the format", 'o'},
                  {.name = kFailOnOption.name,
                   .value = "CHECKS",
                   .help = "With report, exit with status 3 on these",
                   .repeats = true},
                  {kBriefOption.name, "", "With report, give only the verdicts, causes and lines"},
                  kSortOption,
                  {"follow", "", "With logs, go on until the jobs have ended", 'f'},
                  {"timeout", "TIME", "With wait, stop after this long, and exit with status 4"}},
      .operands = {"WORD", "[list|logs|report|cancel|retry|wait|rm] [ID... | [SWEEP] [JOB...]]", 0, kAnyNumber,
                   "list|logs|report|cancel|retry|wait|rm"},
      .run = jobs_main};
}

}  // namespace gpuvane
