#include "analysis/leak/probed_processes.h"

#include <algorithm>
#include <utility>

#include "analysis/job/job_processes.h"
#include "analysis/job/probe_totals.h"

namespace gpuvane {
namespace {

constexpr std::size_t kMostProbed = 16;
constexpr Duration kLongestProbeSilence = 1min;

}  // namespace

std::vector<ProbedProcesses::Entry> ProbedProcesses::add(const Observation& seen, const Scope& scope,
                                                         std::string_view phase) {
  std::vector<Entry> dropped;
  if (seen.probe == nullptr) return dropped;
  for (const AllocatorReading& reading : seen.probe->allocators) {
    if (card_of(reading, seen.all_cards) != scope.gpu) continue;
    const auto listed = std::ranges::find(seen.processes, reading.pid, &Process::pid);
    const bool is_listed = listed != seen.processes.end();
    Entry* const entry = is_listed || !scope.instance ? follow(reading, dropped) : nullptr;
    if (entry == nullptr) continue;
    if (is_listed && listed->identity) entry->process = refer_to(*listed);
    const JobProcess* const in_job = seen.job != nullptr ? find_process(*seen.job, reading.pid) : nullptr;
    if (in_job != nullptr && !entry->process.identity) entry->process.identity = in_job->identity;
    entry->last_read = seen.now;

    AllocatorWatch::Surroundings card{.usable_mib = seen.usable_mib, .computes = seen.may_be_working(), .phase = phase};
    // The card's free memory is no limit for a process that is confined to an instance.
    if (seen.usable_mib && seen.used_mib && (scope.instance || seen.card.instances.empty()))
      card.free_mib = std::max(*seen.usable_mib - *seen.used_mib, 0.0);
    entry->watch.add(seen.now, reading, card);
  }
  for (Entry& entry : entries_) {
    const bool is_gone = seen.job != nullptr && find_process(*seen.job, entry.process.pid) == nullptr;
    entry.is_running = !is_gone && Span{entry.last_read, seen.now}.nominal_duration() <= kLongestProbeSilence;
  }
  return dropped;
}

// Gives null if the room is taken by processes that still run.
ProbedProcesses::Entry* ProbedProcesses::follow(const AllocatorReading& reading, std::vector<Entry>& dropped) {
  for (Entry& entry : entries_) {
    if (entry.process.pid == reading.pid && entry.framework == reading.framework) return &entry;
  }
  if (entries_.size() == kMostProbed) {
    const auto gone = std::ranges::find(entries_, false, &Entry::is_running);
    if (gone == entries_.end()) return nullptr;
    dropped.push_back(std::move(*gone));
    entries_.erase(gone);
  }
  return &entries_.emplace_back(Entry{.process = {.pid = reading.pid}, .framework = reading.framework});
}

const ProbedProcesses::Entry* ProbedProcesses::find_behind(std::optional<int> pid, const Growth& growth) const {
  const Entry* same_process = nullptr;
  for (const Entry& entry : entries_) {
    if (pid && entry.process.pid != *pid) continue;
    if (entry.watch.explains(growth)) return &entry;
    if (pid) same_process = &entry;
  }
  return same_process;
}

bool ProbedProcesses::sees_into_pool(std::optional<int> pid) const {
  bool sees = false;
  for (const Entry& entry : entries_) {
    if (pid && entry.process.pid != *pid) continue;
    if (!entry.watch.sees_into_pool()) return false;
    sees = true;
  }
  return sees;
}

}  // namespace gpuvane
