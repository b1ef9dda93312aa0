#include "analysis/stats/job_totals.h"

#include <algorithm>
#include <functional>

namespace gpuvane {
namespace {

constexpr std::size_t kMostEndedJobProcesses = 128;  // those that are remembered one by one
constexpr std::size_t kMostGatheredGroups = 256;
constexpr std::size_t kMostRanksOfGroup = kMaxJobProcesses;

// A role with more groups than this has them folded.
constexpr std::size_t kMostRankGroups = 8;
constexpr std::size_t kMostOtherGroups = 3;

bool is_counter(Field field) { return info(field).kind == FieldKind::counter; }

double cpu_s_of(const HostUsage& use) { return use[Field::cpu_s].number().value_or(0); }

// Joins a value into `totals`. A number replaces a reason why there is none, and a caveat on any number is kept.
void join_value(Metrics& totals, Field field, Value value, const auto& join) {
  const Value old = totals[field];
  if (old.number() && value.number()) {
    const Status status = old.status() == Status::ok ? value.status() : old.status();
    totals.set(field, Value::known(join(*old.number(), *value.number()), status));
  } else if (!old.number() && value.status() != Status::no_data) {
    totals.set(field, value);
  }
}

void merge_group(JobGroup& into, const JobGroup& other) {
  if (into.processes == 0) {
    into = other;
    return;
  }
  if (into.name != other.name) into.name.clear();
  for (const int rank : other.ranks) {
    const auto place = std::ranges::lower_bound(into.ranks, rank);
    const bool is_new = place == into.ranks.end() || *place != rank;
    if (is_new && into.ranks.size() < kMostRanksOfGroup) into.ranks.insert(place, rank);
  }
  into.processes += other.processes;
  into.use.merge(other.use);
}

// Ranks are kept apart, in their order, unless there are many. Of another role the busiest groups are.
void append_folded(std::vector<JobGroup>& folded, std::vector<JobGroup> groups, ProcessRole role) {
  std::erase_if(groups, [&](const JobGroup& group) { return group.role != role; });
  const bool are_ranks = role == ProcessRole::rank;
  if (!are_ranks)
    std::ranges::stable_sort(groups, std::greater(), [](const JobGroup& group) { return cpu_s_of(group.use); });
  if (groups.size() > (are_ranks ? kMostRankGroups : kMostOtherGroups)) {
    const std::size_t kept = are_ranks ? 1 : kMostOtherGroups;
    for (; groups.size() > kept; groups.pop_back()) merge_group(groups[kept - 1], groups.back());
  }
  folded.insert(folded.end(), groups.begin(), groups.end());
}

}  // namespace

void HostUsage::add(const JobProcess& process) {
  if (process.activity != Activity::unknown) ++samples_[process.activity];
  for (const Field field : kJobProcessFields) {
    const Value value = process.metrics[field];
    if (!is_counter(field) || !value.number()) combine(field, value);
  }
}

void HostUsage::count(Field counter, double growth, Duration over) {
  combine(counter, Value::known(growth));
  if (over <= 0s || info(counter).unit != "s") return;
  TimedGrowth& timed = timed_[counter];
  timed = {timed.growth + growth, timed.over + over};
}

void HostUsage::merge(const HostUsage& other) {
  for (const Field field : other.totals_.fields()) combine(field, other.totals_[field]);
  for (const auto& [field, more] : other.timed_) {
    TimedGrowth& timed = timed_[field];
    timed = {timed.growth + more.growth, timed.over + more.over};
  }
  for (const auto& [activity, samples] : other.samples_) samples_[activity] += samples;
}

void HostUsage::combine(Field field, Value value) {
  join_value(totals_, field, value, [&](double a, double b) { return is_counter(field) ? a + b : std::max(a, b); });
}

std::optional<double> HostUsage::share(Field counter) const {
  const auto timed = timed_.find(counter);
  return timed == timed_.end() ? std::nullopt : std::optional(timed->second.growth / to_seconds(timed->second.over));
}

std::vector<std::pair<Activity, double>> HostUsage::activities() const {
  std::vector<std::pair<Activity, double>> shares(samples_.begin(), samples_.end());
  double all = 0;
  for (const auto& entry : shares) all += entry.second;
  for (auto& entry : shares) entry.second /= all;
  std::ranges::stable_sort(shares, std::greater(), &std::pair<Activity, double>::second);
  return shares;
}

void JobTotals::add(const SamplePosition& now, const JobSample& sample) {
  for (const JobProcess& process : sample.processes) add_process(now, process);
  if (tracks_.size() > sample.processes.size() + 2 * kMostEndedJobProcesses) forget_idlest(now);
  add_job_metrics(sample.metrics);
  summary_.is_truncated |= sample.is_truncated;
  if (!sample.why_no_stacks.empty()) summary_.why_no_stacks = sample.why_no_stacks;
  has_sample_ = true;
}

// A pid has gone to a new process if its counters have fallen.
bool JobTotals::is_another_process(const Track& track, const JobProcess& process) {
  static_assert(kJobProcessFields.front() == Field::cpu_s);
  const auto cpu_s = process.metrics.number(Field::cpu_s);
  return cpu_s && track.last.front() && *cpu_s < track.last.front()->value;
}

void JobTotals::add_process(const SamplePosition& now, const JobProcess& process) {
  const auto [entry, is_new] = tracks_.try_emplace(process.pid);
  Track& track = entry->second;
  if (is_new || is_another_process(track, process)) {
    if (!is_new) add_to_group(track.total);
    track = {.total = {.pid = process.pid, .parent = process.parent, .identity = process.identity, .seen = {now, now}},
             .counts_from_zero = has_sample_};
  }
  // A process that is ending has lost its GPU and its command line, so the last that was known is kept.
  JobProcessUse& total = track.total;
  if (total.identity != process.identity && !process.identity->command.empty()) total.identity = process.identity;
  if (process.role != ProcessRole::other) total.role = process.role;
  if (process.rank) total.rank = process.rank;
  total.seen.end = now;
  total.use.add(process);
  for (std::size_t i = 0; i < kJobProcessFields.size(); ++i) {
    const Field field = kJobProcessFields[i];
    const auto value = process.metrics.number(field);
    if (!value || !is_counter(field)) continue;
    const Reading last = track.last[i].value_or(Reading{track.counts_from_zero ? 0 : *value});
    total.use.count(field, std::max(*value - last.value, 0.0), last.at && now.elapsed ? *now.elapsed - *last.at : 0s);
    track.last[i] = Reading{*value, now.elapsed};
  }
}

void JobTotals::add_job_metrics(const Metrics& metrics) {
  for (const Field field : kJobFields) {
    Value value = metrics[field];
    if (const auto count = value.number(); count && is_counter(field)) {
      double& last = last_counts_.try_emplace(field, *count).first->second;
      value = Value::known(std::max(*count - std::exchange(last, *count), 0.0), value.status());
    }
    join_value(summary_.metrics, field, value, [&](double a, double b) {
      if (is_counter(field)) return a + b;
      return field == Field::proportional_mib || field == Field::shm_used_mib ? std::max(a, b) : std::min(a, b);
    });
  }
}

void JobTotals::add_to_group(const JobProcessUse& process) {
  GroupKey key{process.role, process.role == ProcessRole::rank ? process.rank : std::nullopt, process.identity->name};
  if (groups_.size() >= kMostGatheredGroups && !groups_.contains(key)) key = {process.role, std::nullopt, ""};
  merge_group(groups_[key], {.role = process.role,
                             .name = process.identity->name,
                             .ranks = process.rank ? std::vector{*process.rank} : std::vector<int>(),
                             .processes = 1,
                             .pid = process.pid,
                             .use = process.use});
}

void JobTotals::forget_idlest(const SamplePosition& now) {
  std::vector<const JobProcessUse*> ended;
  for (const auto& [pid, track] : tracks_) {
    if (track.total.seen.end.sample != now.sample) ended.push_back(&track.total);
  }
  std::ranges::stable_sort(ended, std::greater(), [](const JobProcessUse* process) {
    return std::pair(process->role == ProcessRole::rank, cpu_s_of(process->use));
  });
  for (; ended.size() > kMostEndedJobProcesses; ended.pop_back()) {
    add_to_group(*ended.back());
    tracks_.erase(tracks_.find(ended.back()->pid));
  }
}

std::optional<JobSummary> JobTotals::finish(const JobOutcome& outcome) {
  if (!has_sample_) return std::nullopt;
  add_job_metrics(outcome.metrics);
  for (auto& [pid, track] : tracks_) {
    add_to_group(track.total);
    summary_.processes.push_back(std::move(track.total));
  }
  std::vector<JobGroup> groups;
  groups.reserve(groups_.size());
  for (auto& [key, group] : groups_) {
    summary_.process_count += group.processes;
    summary_.use.merge(group.use);
    groups.push_back(std::move(group));
  }
  using enum ProcessRole;
  for (const ProcessRole role : {launcher, rank, loader_worker, other}) append_folded(summary_.groups, groups, role);
  return std::move(summary_);
}

}  // namespace gpuvane
