#include "analysis/death/probe_evidence.h"

#include <algorithm>
#include <ranges>

#include "analysis/death/error_line.h"
#include "analysis/job/job_processes.h"
#include "analysis/job/probe_totals.h"

namespace gpuvane {
namespace {

constexpr std::size_t kMostRememberedEvents = 64;

// torchrun gives the other ranks 30 s to end.
constexpr Duration kLongestWindDown = 1min;
constexpr Duration kLongestAfterHelper = 5s;
constexpr Duration kLongestUnwinding = 2s;

template <typename Item>
void remember(std::deque<Item>& items, Item item) {
  if (items.size() == kMostRememberedEvents) items.pop_front();
  items.push_back(std::move(item));
}

// Ranks start workers and loggers at any time. Any other new process is the job's next step, or a restart.
bool has_moved_on(const JobSample& before, const JobSample& now) {
  return std::ranges::any_of(now.processes, [&](const JobProcess& process) {
    if (process.role == ProcessRole::loader_worker || find_process(before, process.pid) != nullptr) return false;
    const JobProcess* const parent = find_process(now, process.parent);
    return parent == nullptr || parent->role != ProcessRole::rank;
  });
}

}  // namespace

bool is_same_error(std::string_view printed, std::string_view raised) {
  constexpr std::size_t kComparedLength = 60;
  return !raised.empty() && contains_any(printed, {raised.substr(0, kComparedLength)});
}

bool is_relayed_error(std::string_view text) {
  return reports_lost_process(text) || contains_any(text, {"ChildFailedError", "CalledProcessError",
                                                           "ProcessExitedException", "ProcessRaisedException"});
}

void ProbeEvidence::add(Duration time, const Frame& frame) {
  if (!frame.probe) return;
  if (frame.job && frame.job != job_) {
    forget_outlived_errors(time, *frame.job);
    job_before_ = std::exchange(job_, frame.job);
  }
  add(time, *frame.probe, frame.gpus);
}

void ProbeEvidence::forget_outlived_errors(Duration time, const JobSample& job) {
  for (Error& error : errors_) {
    if (time - error.time <= kLongestUnwinding) error.job = job_;
  }
  std::erase_if(errors_, [&](const Error& error) {
    const bool has_ended = find_process(job, error.process.pid) == nullptr;
    return has_ended && time - error.time > kLongestUnwinding && error.job && has_moved_on(*error.job, job);
  });
}

void ProbeEvidence::add(Duration time, const ProbeReports& reports, std::span<const DeviceSample> cards) {
  for (const AllocatorReading& reading : reports.allocators) {
    if (std::ranges::count(gpu_users_, reading.pid) == 0) remember(gpu_users_, reading.pid);
    for (Shortage& shortage : shortages_) {
      if (shortage.process.pid == reading.pid) shortage.last_heard = time;
    }
  }
  for (const FailedAllocation& failure : reports.failures) {
    const int pid = failure.allocator.pid;
    std::erase_if(shortages_, [&](const Shortage& earlier) { return earlier.process.pid == pid; });
    remember(shortages_, {origin_of(time, pid), failure, time});
    shortages_.back().failure.allocator.gpu = card_of(failure.allocator, cards);
  }
  for (const UncaughtError& error : reports.errors) {
    const JobProcess* const process = job_ ? find_process(*job_, error.pid) : nullptr;
    const bool is_main =
        std::ranges::count(gpu_users_, error.pid) > 0 ||
        (process != nullptr && (process->role == ProcessRole::rank || find_process(*job_, process->parent) == nullptr));
    remember(errors_, {origin_of(time, error.pid), error, is_main, job_});
  }
}

ProbeEvidence::Origin ProbeEvidence::origin_of(Duration time, int pid) const {
  for (const auto& job : {job_, job_before_}) {
    if (const JobProcess* process = job ? find_process(*job, pid) : nullptr)
      return {time, refer_to(*process), process->rank};
  }
  return {time, {.pid = pid}, std::nullopt};
}

const ProbeEvidence::Error* ProbeEvidence::find_error(Duration end, std::string_view printed,
                                                      bool had_own_signal) const {
  std::vector<const Error*> recent;
  for (const Error& error : errors_) {
    if (error.is_of_main_process ? end - error.time <= kLongestWindDown
                                 : end - error.time <= kLongestAfterHelper && !had_own_signal)
      recent.push_back(&error);
  }
  const auto first_that = [&](auto holds) -> const Error* {
    const auto found = std::ranges::find_if(recent, holds);
    return found != recent.end() ? *found : nullptr;
  };
  const auto is_printed = [&](const Error* each) { return is_same_error(printed, each->error.text); };
  const auto is_own = [](const Error* each) {
    return !is_relayed_error(each->error.text) && !reports_interruption(each->error.text);
  };
  const auto is_own_of_main = [&](const Error* each) { return each->is_of_main_process && is_own(each); };

  // What one rank raises after another has failed is mostly a consequence, so the first counts.
  const Error* const printed_error = first_that(is_printed);
  if (printed_error != nullptr && is_own(printed_error)) return printed_error;
  if (find_reported_signal(printed) || reports_interruption(printed)) return printed_error;
  if (const Error* const error = first_that(is_own_of_main)) return error;
  if (!printed.empty() && !is_relayed_error(printed)) return nullptr;
  // Of other processes, the one that ends last is the one that could not go on.
  for (const Error* error : std::views::reverse(recent)) {
    if (is_own(error)) return error;
  }
  return printed.empty() && !recent.empty() ? recent.front() : printed_error;
}

const ProbeEvidence::Shortage* ProbeEvidence::find_shortage(Duration end, std::string_view text,
                                                            const Error* error) const {
  // Only the allocator's own error has these words. Another library's may follow one that was caught long before.
  const bool is_of_allocator = contains_any(text, {"Tried to allocate"});
  const auto rank = find_marked_rank(text);
  const auto is_of_error = [&](const Shortage& shortage) {
    return error != nullptr && shortage.process.pid == error->process.pid;
  };
  // A parent without a GPU can only have quoted its child's error.
  const bool is_process_known = error != nullptr && std::ranges::count(gpu_users_, error->process.pid) > 0;
  const Shortage* found = nullptr;
  for (const Shortage& shortage : shortages_) {
    if (end - shortage.time > kLongestWindDown || (rank && shortage.rank && shortage.rank != rank)) continue;
    if (!is_of_allocator && shortage.last_heard - shortage.time > kLongestUnwinding) continue;
    if (is_of_error(shortage)) return &shortage;
    if (!is_process_known) found = &shortage;
  }
  return found;
}

const ProbeEvidence::Shortage* ProbeEvidence::find_last_act(Duration end) const {
  constexpr Duration kLongestExit = 10s;
  const auto found = std::ranges::find_if(shortages_, [&](const Shortage& shortage) {
    return end - shortage.time <= kLongestExit && shortage.last_heard - shortage.time < kLongestUnwinding / 2;
  });
  return found != shortages_.end() ? &*found : nullptr;
}

}  // namespace gpuvane
