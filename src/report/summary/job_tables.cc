#include "report/summary/job_tables.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "base/duration_text.h"
#include "base/text.h"
#include "base/units.h"
#include "model/gpu_selection.h"

namespace gpuvane {
namespace {

constexpr std::size_t kLongestRankList = 16;

std::string group_cell(const JobGroup& group) {
  const std::string name = group.name.empty() ? "various" : group.name;
  return group.processes == 1 ? fmt::format("{} (pid {})", name, group.pid)
                              : fmt::format("{} × {}", group.processes, name);
}

std::string share_cell(std::optional<double> share) { return share ? describe_share(*share) : std::string(kUnknown); }

// The commonest kind of wait, with its share of all samples.
std::string wait_cell(const HostUsage& use) {
  const auto activities = use.activities();
  for (const auto& [activity, share] : activities) {
    if (activity != Activity::running) return fmt::format("{} {}", activity_name(activity), describe_share(share));
  }
  return activities.empty() ? std::string(kUnknown) : "none";
}

std::string mib_cell(Value value) { return with_unit(value.number(), "MiB"); }

std::string seconds_text(double seconds) { return format_duration(from_seconds(std::min(seconds, 1e12))); }

void add_remark(std::vector<std::string>& remarks, std::string_view topic, const std::vector<std::string>& clauses) {
  remarks.push_back(clauses.empty() ? fmt::format("{}: unknown.", topic)
                                    : fmt::format("{}: {}.", topic, fmt::join(clauses, "; ")));
}

std::vector<std::string> cpu_clauses(const Summary& summary) {
  const JobSummary& job = *summary.job;
  std::vector<std::string> clauses;
  if (const auto cpu_s = job.use[Field::cpu_s].number()) {
    clauses.push_back(fmt::format("{} in {}", seconds_text(*cpu_s), count_of(job.process_count, "process", "es")));
    if (summary.duration >= 1s)
      clauses.back() += fmt::format(", or {} on average", describe_cores(*cpu_s / to_seconds(*summary.duration)));
  }
  if (const auto cores = job.metrics.number(Field::allowed_cores))
    clauses.push_back("allowed on " + describe_cores(*cores));
  if (const auto quota = job.metrics.number(Field::cpu_limit_cores)) {
    clauses.push_back("a quota of " + describe_cores(*quota));
    if (const auto throttled_s = job.metrics.number(Field::throttled_s))
      clauses.back() += *throttled_s > 0 ? " throttled it for " + seconds_text(*throttled_s) : " never throttled it";
  }
  return clauses;
}

std::vector<std::string> memory_clauses(const Metrics& metrics) {
  std::vector<std::string> clauses;
  if (const auto peak = metrics.number(Field::proportional_mib)) {
    const bool is_partial = metrics[Field::proportional_mib].status() == Status::partial;
    clauses.push_back(fmt::format("a peak of {}{}", is_partial ? "at least " : "", describe_mib(*peak)));
  }
  if (const auto limit = metrics.number(Field::memory_limit_mib))
    clauses.push_back("a limit of " + describe_mib(*limit));
  if (const auto left = metrics.number(Field::memory_left_mib))
    clauses.push_back(fmt::format("at least {} left", describe_mib(*left)));
  if (const auto used = metrics.number(Field::shm_used_mib), total = metrics.number(Field::shm_total_mib);
      used && total)
    clauses.push_back(fmt::format("/dev/shm held up to {} of {}", with_unit(used, ""), describe_mib(*total)));
  return clauses;
}

}  // namespace

Table job_process_table(const Summary& summary) {
  Table table({{"Process"},
               {"Role"},
               {"Rank"},
               {"Running"},
               {"Queued"},
               {"Main Wait"},
               {"Read"},
               {"Written"},
               {"Max RSS"},
               {"Max PSS"}});
  if (!summary.job) return table;
  for (const JobGroup& group : summary.job->groups) {
    const HostUsage& use = group.use;
    table.add({group_cell(group), std::string(role_name(group.role)),
               ellipsize(format_indices(group.ranks), kLongestRankList), share_cell(use.share(Field::running_s)),
               share_cell(use.share(Field::queued_s)), wait_cell(use), mib_cell(use[Field::read_mib]),
               mib_cell(use[Field::written_mib]), mib_cell(use[Field::resident_mib]),
               mib_cell(use[Field::proportional_mib])});
  }
  return table;
}

std::vector<std::string> job_remarks(const Summary& summary) {
  std::vector<std::string> remarks;
  if (!summary.job) return remarks;
  const Metrics& metrics = summary.job->metrics;
  const auto kills = metrics.number(Field::oom_kills);
  const auto host_kills = metrics.number(Field::host_oom_kills);
  // A command that ended before any sample saw it has no use to tell of.
  if (summary.job->process_count > 0) {
    add_remark(remarks, "CPU", cpu_clauses(summary));
    add_remark(remarks, "Host memory", memory_clauses(metrics));
  }
  if (kills > 0) {
    remarks.push_back(fmt::format("OOM kills: {} in the job's cgroup.", format_number(*kills)));
  } else if (!kills && host_kills > 0) {
    remarks.push_back(
        fmt::format("OOM kills: {} on this machine, which may have been other people's.", format_number(*host_kills)));
  }
  return remarks;
}

std::vector<std::string> job_caveats(const Summary& summary) {
  std::vector<std::string> notes;
  if (!summary.job) return notes;
  if (summary.job->is_truncated)
    notes.push_back(fmt::format("The job had over {} processes at once; the rest are left out.", kMaxJobProcesses));
  if (const std::string& why = summary.job->why_no_stacks; !why.empty())
    notes.push_back(fmt::format("A Python stack could not be read: {}.", why));
  return notes;
}

}  // namespace gpuvane
