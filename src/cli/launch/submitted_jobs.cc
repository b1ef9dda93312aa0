#include "cli/launch/submitted_jobs.h"

#include <unistd.h>

#include <algorithm>
#include <ranges>

#include <fmt/ranges.h>

#include "cli/console.h"
#include "cli/launch/sweep.h"
#include "cli/launch/waiting.h"
#include "launch/submit/submission.h"
#include "launch/sweep/control/logs.h"
#include "report/sweep/job_order.h"

namespace gpuvane {
namespace {

// Without an answer from the driver, the live figures stay unknown.
void add_live_use(std::span<const SubmittedJob> jobs, std::span<SubmittedRow> rows) {
  if (std::ranges::none_of(rows, [](const SubmittedRow& row) { return has_live_use(row.job); })) return;
  constexpr Duration kLongestStartUp = 5s;
  const auto engine = start_launcher_engine(WaitLimit(kLongestStartUp, live_context()), all_backends());
  auto uses = engine ? read_live_use(jobs, **engine, live_context()) : propagate(engine);
  if (!uses) return warn("what the running jobs use is unknown: " + uses.error().message);
  for (SubmittedRow& row : rows) row.live = (*uses)[row.job.id];
}

std::string count_or_id(std::span<const JobId> ids) {
  return ids.size() == 1 ? format_job_id(ids.front()) : count_of(ids.size(), "job");
}

std::vector<JobId> unfinished_among(std::vector<JobId> ids) {
  std::erase_if(
      ids, [](JobId id) { return read_submitted_job(id, live_context()).map(&SubmittedJob::is_over).value_or(true); });
  return ids;
}

// Without this, a chain would be left with its head mended and its tail cancelled.
void point_to_cancelled_followers(std::span<const JobId> retried) {
  const auto fell_with_it = [](const SubmittedJob& job) {
    return job.state == SubmittedState::cancelled && !job.reason().empty();
  };
  std::vector<std::string> words;
  for (const JobId id : followers_of(retried, fell_with_it, live_context())) words.push_back(format_job_id(id));
  if (!words.empty())
    say(fmt::format("what was to follow stays cancelled; `gpuvane jobs retry {}` brings it back",
                    fmt::join(words, " ")));
}

}  // namespace

Result<std::optional<SubmittedSelection>> select_submitted_jobs(std::span<const std::string> words) {
  // Only a sweep has numbered jobs, and a submitted job may have its name.
  if (words.size() > 1 && names_jobs(words[1]) && !names_job_ids(words[0]) && find_sweep(words[0])) return std::nullopt;
  std::set<JobId> ids;
  for (const std::string& word : words) {
    const auto found = names_jobs(word) ? std::vector<JobId>() : find_submitted(word, live_context());
    // The name of a sweep may start like an id.
    if (ids.empty() && (found ? found->empty() : find_sweep(word).has_value())) return std::nullopt;
    if (!found) return propagate(found);
    if (found->empty()) return bad_input("there is no submitted job '{}'; `gpuvane jobs` lists them", printable(word));
    ids.insert(found->begin(), found->end());
  }
  if (ids.empty()) return std::nullopt;
  return SubmittedSelection{{ids.begin(), ids.end()}, std::ranges::all_of(words, names_job_ids)};
}

std::vector<SubmittedRow> read_submitted_rows(std::span<const JobId> ids) {
  std::vector<SubmittedJob> jobs = read_submitted_jobs(ids, warn, live_context());
  // A waiting job's position depends on all the others.
  if (std::ranges::count(jobs, SubmittedState::pending, &SubmittedJob::state) > 0) {
    std::vector<JobId> others;
    std::ranges::set_difference(list_job_ids(), ids, std::back_inserter(others));
    for (const JobId id : others) {
      if (auto job = read_submitted_job(id, live_context())) jobs.push_back(std::move(*job));
    }
  }
  std::vector<SubmittedRow> rows = submitted_rows(jobs, ids);
  add_live_use(jobs, rows);
  return rows;
}

Result<int> print_submitted(const SubmittedSelection& selection, OutputFormat format) {
  std::vector<SubmittedRow> rows = read_submitted_rows(selection.ids);
  if (const auto sorted = sort_submitted(rows, selection.sort); !sorted) return propagate(sorted);
  return print(format_submitted(rows, format, job_table_width())).map([&](int status) {
    return selection.is_exact && rows.size() < selection.ids.size() ? kFailure : status;
  });
}

Result<int> print_submitted_logs(const SubmittedSelection& selection, bool follows) {
  bool ends_line = true;
  for (const SubmittedJob& job : read_submitted_jobs(selection.ids, warn, live_context())) {
    auto one = select_submitted(job.id, job.slurm ? Journal::Access::append : Journal::Access::read, live_context());
    if (!one) return propagate(one);
    std::string heading =
        selection.ids.size() > 1 ? fmt::format("{}==> {} <==\n", ends_line ? "" : "\n", one->name) : "";
    Result<bool> wants_more = true;
    const auto read = read_logs(*one, follows, [&](JobNumber /*job*/, std::string_view text) {
      ends_line = text.ends_with('\n');
      return wants_more = write_output(STDOUT_FILENO, std::exchange(heading, "") + std::string(text));
    });
    if (!read) return propagate(read);
    if (!*wants_more) break;
    if (selection.ids.size() == 1 && one->folder.state().job(kOnlyJob).attempts == 0)
      say(fmt::format("{} has not started{}{}", one->name, job.reason().empty() ? "" : ": ", job.reason()));
  }
  return kSuccess;
}

Result<int> cancel_submitted(const SubmittedSelection& selection) {
  const auto is_unfinished = [](const SubmittedJob& job) { return !job.is_ending(); };
  const std::vector<JobId> followers = followers_of(unfinished_among(selection.ids), is_unfinished, live_context());
  std::vector<JobId> cancelled;
  // The newest go first, so that none of them starts in the room of an older one.
  for (const JobId id : std::views::reverse(selection.ids)) {
    auto one = select_submitted(id, Journal::Access::append, live_context());
    if (!one) return propagate(one);
    const auto count = one->is_under_way() ? cancel_jobs(*one) : 0;
    if (!count) return propagate(count);
    if (*count > 0) cancelled.push_back(id);
  }
  const std::string others =
      followers.empty() ? "" : fmt::format(", and with that {} (--after)", count_or_id(followers));
  say(cancelled.empty() ? "there is nothing to cancel: every job that was named is over"
                        : "cancelled " + count_or_id(cancelled) + others);
  return kSuccess;
}

Result<int> retry_submitted(const SubmittedSelection& selection) {
  std::vector<JobId> retried;
  std::vector<JobId> moved;
  Result<> outcome;
  for (const SubmittedJob& job : read_submitted_jobs(selection.ids, warn, live_context())) {
    if (!job.is_ending() || (job.state == SubmittedState::done && !selection.is_exact)) continue;
    outcome = retry_job(job, live_context());
    if (!outcome) break;
    retried.push_back(job.id);
    if (!was_submitted_from_here(job)) moved.push_back(job.id);
  }
  if (!retried.empty()) say(count_or_id(retried) + " will run again, in this directory and with this environment");
  point_to_cancelled_followers(retried);
  if (!moved.empty()) warn(count_or_id(moved) + " had been submitted from another directory");
  if (retried.empty() && outcome) say("there is nothing to retry: no job that was named has ended without success");
  return outcome.map([] { return kSuccess; });
}

Result<int> remove_submitted(const SubmittedSelection& selection) {
  const std::map<JobId, std::string> in_use = jobs_in_use(warn, live_context());
  std::vector<JobId> ids;
  for (const JobId id : selection.ids) {
    if (in_use.contains(id) && selection.is_exact) return bad_input("{}", in_use.at(id));
    if (!in_use.contains(id)) ids.push_back(id);
  }
  if (ids.empty() && selection.ids.size() == 1) return bad_input("{}", in_use.at(selection.ids.front()));
  for (const JobId id : ids) {
    if (const auto removed = remove_job(id, live_context()); !removed) return propagate(removed);
  }
  const std::size_t kept = selection.ids.size() - ids.size();
  say(fmt::format("removed {}{}", count_or_id(ids),
                  kept > 0 ? fmt::format(", and kept {} that the queue still needs", kept) : ""));
  return kSuccess;
}

Result<int> wait_for_and_print(const SubmittedSelection& selection, std::optional<Duration> timeout,
                               OutputFormat format) {
  if (!selection.sort.empty()) {
    // A mistake in it is told now, and not after hours of waiting.
    std::vector<SubmittedRow> rows =
        submitted_rows(read_submitted_jobs(selection.ids, warn, live_context()), selection.ids);
    if (const auto sorted = sort_submitted(rows, selection.sort); !sorted) return propagate(sorted);
  }
  const auto has_ended = wait_for_submitted(selection.ids, timeout, live_context());
  if (!has_ended) return propagate(has_ended);
  if (!*has_ended) {
    const std::vector<JobId> unfinished = unfinished_among(selection.ids);
    say("gave up waiting for " + count_or_id(unfinished.empty() ? selection.ids : unfinished));
    return kTimedOut;
  }
  std::vector<SubmittedRow> rows = read_submitted_rows(selection.ids);
  if (const auto sorted = sort_submitted(rows, selection.sort); !sorted) return propagate(sorted);
  const auto is_done = [](const SubmittedRow& row) { return row.job.state == SubmittedState::done; };
  return print(format_submitted(rows, format, job_table_width())).map([&](int status) {
    return std::ranges::count_if(rows, is_done) == std::ssize(selection.ids) ? status : kFailure;
  });
}

}  // namespace gpuvane
