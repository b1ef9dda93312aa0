#include "tui/jobs.h"

#include <algorithm>
#include <compare>
#include <map>
#include <tuple>

#include "base/text.h"
#include "tui/value_sum.h"

namespace gpuvane::tui {
namespace {

void sort_without_repeats(std::vector<int>& numbers) {
  std::ranges::sort(numbers);
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
}

Value age_of(const Scene& scene, const ProcessTrack& track) {
  if (const Vitals* vitals = scene.vitals_of(track.latest().pid)) return Value::known(to_seconds(vitals->age));
  const auto watched = track.seen().duration();
  return watched ? Value::known(to_seconds(*watched), Status::partial) : Value();
}

using JobKey = std::tuple<int, std::string_view, std::string_view, std::string_view, std::string_view>;

// Processes with equal keys are the ranks of one job, and share a row.
JobKey key_of(const Scene& scene, const ProcessTrack& track, bool fold_ranks) {
  const Process& process = track.latest();
  const ProcessIdentity* const who = process.identity.get();
  if (!fold_ranks || who == nullptr || who->command.empty()) return {process.pid, "", "", "", ""};
  const Vitals* const vitals = scene.vitals_of(process.pid);
  return {vitals != nullptr ? vitals->family : 0, who->user, who->container, who->slurm_job, track.shared_command()};
}

std::vector<Job> jobs_of(const Model& model, const Scene& scene, bool fold_ranks) {
  std::map<JobKey, std::vector<const ProcessTrack*>> groups;
  for (const auto& [process_key, track] : model.processes()) {
    const Process& process = track.latest();
    // A GPU that does not answer cannot tell whether the process has ended, but the kernel can.
    const bool has_ended = scene.vitals != nullptr && process.identity && scene.vitals_of(process.pid) == nullptr;
    if (!track.is_out_of_sight() || !has_ended) groups[key_of(scene, track, fold_ranks)].push_back(&track);
  }
  std::vector<Job> jobs;
  jobs.reserve(groups.size());
  for (auto& [key, tracks] : groups) jobs.push_back(make_job(scene, std::move(tracks)));
  return jobs;
}

bool matches(const Job& job, std::string_view filter) {
  std::string text = job.host != nullptr ? job.host->name + ' ' : "";
  for (const ProcessTrack* track : job.tracks) {
    text += std::to_string(track->latest().pid) + ' ';
    if (const auto& who = track->latest().identity) {
      text += fmt::format("{} {} {} {} {} ", who->user, who->name, who->command, who->container, who->slurm_job);
    }
  }
  text = lower_case(text);
  const std::string wanted = lower_case(filter);
  return std::ranges::all_of(split(wanted, ' '), [&](auto word) { return text.find(word) != std::string::npos; });
}

// Amounts come largest first, and what is unknown last.
std::partial_ordering compare_jobs(const Job& left, const Job& right, SortKey key) {
  const auto by_amount = [&](Value Job::* amount) { return (right.*amount).number() <=> (left.*amount).number(); };
  if (key == SortKey::user || key == SortKey::command) {
    if (left.identity == nullptr || right.identity == nullptr)
      return (left.identity == nullptr) <=> (right.identity == nullptr);
  }
  switch (key) {
    case SortKey::gpu:
      return std::tie(left.host_position, left.gpus) <=> std::tie(right.host_position, right.gpus);
    case SortKey::pid:
      return left.pids <=> right.pids;
    case SortKey::user:
      return left.identity->user <=> right.identity->user;
    case SortKey::memory:
      return by_amount(&Job::memory_mib);
    case SortKey::peak:
      return by_amount(&Job::peak_mib);
    case SortKey::growth:
      return by_amount(&Job::growth_mib_per_min);
    case SortKey::load:
      return by_amount(&Job::load_percent);
    case SortKey::cpu:
      return by_amount(&Job::cpu_percent);
    case SortKey::age:
      return by_amount(&Job::age_s);
    case SortKey::command:
      break;
  }
  return brief_command(*left.identity) <=> brief_command(*right.identity);
}

}  // namespace

bool Job::has(int pid) const { return std::ranges::binary_search(pids, pid); }

Job make_job(const Scene& scene, std::vector<const ProcessTrack*> tracks) {
  Job job{.tracks = std::move(tracks)};
  ValueSum memory;
  ValueSum peak;
  ValueSum growth;
  ValueSum load;
  ValueSum cpu;
  for (const ProcessTrack* track : job.tracks) {
    const Process& process = track->latest();
    job.pids.push_back(process.pid);
    job.gpus.push_back(track->gpu());
    if (job.identity == nullptr) job.identity = process.identity.get();
    memory.add(process.metrics[Field::memory_used_mib]);
    peak.add(track->peak_mib());
    growth.add(track->growth_mib_per_min());
    load.add(process.metrics[Field::utilization_percent]);
    if (const Value age = age_of(scene, *track); age.number() > job.age_s.number()) job.age_s = age;
  }
  sort_without_repeats(job.pids);
  sort_without_repeats(job.gpus);
  for (const int pid : job.pids) {
    const Vitals* const vitals = scene.vitals_of(pid);
    cpu.add(vitals != nullptr ? vitals->cpu_percent : std::nullopt);
  }
  job.memory_mib = memory.total();
  job.peak_mib = peak.total();
  job.growth_mib_per_min = growth.total();
  job.cpu_percent = cpu.total();
  job.load_percent = load.over(job.gpus.size());
  return job;
}

std::vector<Job> all_jobs(const Scene& scene, bool fold_ranks) {
  if (scene.fleet == nullptr) return jobs_of(scene.model, scene, fold_ranks);
  std::vector<Job> jobs;
  for (std::size_t position = 0; position < scene.fleet->hosts.size(); ++position) {
    const HostScene& host = scene.fleet->hosts[position];
    for (Job& job : jobs_of(host.model, scene, fold_ranks)) {
      job.host = &host;
      job.host_position = position;
      jobs.push_back(std::move(job));
    }
  }
  return jobs;
}

std::vector<Job> listed_jobs(std::vector<Job> jobs, const Scene& scene, const View& view) {
  std::erase_if(jobs, [&](const Job& job) {
    const bool is_mine = job.identity != nullptr && job.identity->user == scene.user;
    return (view.only_mine && !is_mine) || (!view.filter.empty() && !matches(job, view.filter));
  });
  std::ranges::sort(jobs, [&](const Job& left, const Job& right) {
    const std::partial_ordering order = compare_jobs(left, right, view.sort);
    if (std::is_eq(order)) return std::tie(left.host_position, left.pids) < std::tie(right.host_position, right.pids);
    return std::is_lt(order) != view.is_reversed;
  });
  return jobs;
}

std::optional<int> row_of(std::span<const Job> jobs, const View& view) {
  const auto found = std::ranges::find_if(
      jobs, [&](const Job& job) { return view.pid && job.host_position == view.host && job.has(*view.pid); });
  return found == jobs.end() ? std::nullopt : std::optional(static_cast<int>(found - jobs.begin()));
}

}  // namespace gpuvane::tui
