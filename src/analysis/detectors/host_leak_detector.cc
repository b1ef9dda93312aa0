#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "analysis/findings/detector.h"
#include "analysis/leak/host_holders.h"
#include "analysis/leak/leak_finding.h"
#include "analysis/leak/leak_watch.h"

namespace gpuvane {
namespace {

constexpr Duration kLeastGrowthForAlarm = 4min;
constexpr Duration kTimeToReact = 10min;

// Python's heap creeps in healthy jobs too, so growth must be this share of the job's size, and is only info while the
// limit is further off than this.
constexpr double kLeastHostGrowth = 0.02;
constexpr Duration kHarmlesslyFar = 7 * 24h;
// Importing PyTorch takes less than this.
constexpr double kLeastBeyondImportsMib = 256;

constexpr int kShmSubject = 1;

// Whether a GPU does any work that may be the job's. A starved job does little, so the least counts.
bool job_computes(const Frame& frame) {
  return std::ranges::any_of(frame.gpus, [](const DeviceSample& card) {
    const auto percent = card.metrics.number(Field::utilization_percent);
    if (std::ranges::any_of(card.processes, is_of_command, &Process::identity)) return percent != 0;
    return percent > 0 && std::ranges::none_of(card.processes, [](const Process& p) { return p.identity != nullptr; });
  });
}

std::vector<int> loader_pids(const JobSample& job) {
  std::vector<int> pids;
  for (const JobProcess& process : job.processes) {
    if (process.role == ProcessRole::loader_worker) pids.push_back(process.pid);
  }
  return pids;
}

// Whether as much growth again would reach the limit.
bool is_halfway_to_full(const Leak& leak) { return leak.left_mib && *leak.left_mib <= leak.gain_mib(); }

std::string describe_holder(const HostCulprit& who) {
  if (!who.process) return "the job";
  const std::string process = describe_process(*who.process);
  if (who.count == 1) return who.is_loader ? "the loader worker " + process : process;
  return fmt::format("{} {}, such as {},", who.count, who.is_loader ? "loader workers" : "processes", process);
}

void explain(const HostCulprit& who, Finding& finding) {
  switch (who.kind) {
    case HostCulprit::Kind::copy_on_write:
      finding.cause =
          "Forked processes copy the pages that they share with their parent (copy-on-write), which resident size "
          "does not show. Python writes to an object whenever it reads it.";
      finding.advice =
          "Keep the dataset in NumPy arrays, tensors or Arrow tables instead of lists and dicts of Python objects, or "
          "use fewer workers.";
      return;
    case HostCulprit::Kind::worker_memory:
      finding.cause = "The loader workers keep memory that they take while they prepare batches.";
      finding.advice = "Look in the dataset and its transforms for a cache with no limit, or for files left open.";
      return;
    case HostCulprit::Kind::new_processes:
      finding.cause = "The job starts processes faster than they end.";
      finding.advice = "Close each pool or loader when it is done, or limit how many processes run at once.";
      return;
    case HostCulprit::Kind::own_memory:
    case HostCulprit::Kind::unknown:
      finding.advice =
          "Look for lists and dicts that grow with every step, such as kept outputs, losses or figures. tracemalloc "
          "and memray name the line.";
      return;
  }
}

// Finds leaks in a job's host memory. It judges the sum over the job's processes, since their shares of the pages that
// they have in common shift whenever one of them forks, writes or ends. HostHolders then says whose growth it is.
class HostLeakDetector final : public JobDetectorBase<HostLeakDetector> {
 public:
  void add(const SamplePosition& now, const Frame& frame, std::vector<Finding>& complete) override;
  void report_present(std::vector<Finding>& present) const override;
  void finish(const Summary& summary, std::vector<Finding>& complete) override;

 private:
  void follow_epochs(const SamplePosition& now, const JobSample& job, const MemoryReading& reading);
  void end_epoch();
  std::optional<Finding> job_finding(const std::optional<Leak>& leak) const;
  std::optional<Finding> epoch_finding(const std::optional<Leak>& leak) const;
  std::optional<Finding> shm_finding(const std::optional<Leak>& leak) const;

  PhaseCursor phases_;
  HostHolders holders_;
  LeakWatch job_{MemoryPlace::host};
  LeakWatch shm_{MemoryPlace::host};
  bool is_proportional_ = false;
  std::optional<double> limit_mib_;  // the cgroup's, if that is tighter than the machine's memory

  // An epoch is the life of one set of loader workers. Their growth ends with them, so `job_` sees only a sawtooth.
  LeakWatch epoch_{MemoryPlace::host};
  std::vector<int> workers_;
  std::uint64_t epochs_ = 0;  // how many have begun
  std::optional<Leak> worst_epoch_;
};

void HostLeakDetector::add(const SamplePosition& now, const Frame& frame, std::vector<Finding>& /*complete*/) {
  phases_.advance(frame.marks);
  if (!frame.job || frame.job->processes.empty()) return;
  const JobSample& job = *frame.job;
  const bool computes = job_computes(frame);
  if (const auto shm = job.metrics.number(Field::shm_used_mib))
    shm_.add(now, {*shm, job.metrics.number(Field::shm_total_mib), computes, phases_.phase()});

  auto mib = job.metrics.number(Field::proportional_mib);
  if (mib && !std::exchange(is_proportional_, true)) job_ = epoch_ = LeakWatch(MemoryPlace::host);
  if (!is_proportional_) {
    for (const JobProcess& process : job.processes) {
      if (const auto own = host_mib(process)) mib = mib.value_or(0) + *own;
    }
  }
  if (!mib) return;

  const auto left = job.metrics.number(Field::memory_left_mib);
  const MemoryReading reading{*mib, left ? std::optional(*mib + *left) : std::nullopt, computes, phases_.phase()};
  const auto host_used = frame.host.metrics.number(Field::memory_used_mib);
  const auto host_total = frame.host.metrics.number(Field::memory_total_mib);
  const bool is_machine_tighter = host_used && host_total && left >= 0.9 * (*host_total - *host_used);
  limit_mib_ = is_machine_tighter ? std::nullopt : job.metrics.number(Field::memory_limit_mib);
  job_.add(now, reading);
  holders_.add(now, job);
  follow_epochs(now, job, reading);
}

void HostLeakDetector::follow_epochs(const SamplePosition& now, const JobSample& job, const MemoryReading& reading) {
  std::vector<int> workers = loader_pids(job);
  // Workers may end over several samples, and those that are left do not begin another epoch.
  const bool one_ended = !std::ranges::includes(workers, workers_);
  const bool one_began = !std::ranges::includes(workers_, workers);
  if (one_ended) end_epoch();
  if (one_began && (one_ended || workers_.empty())) ++epochs_;
  workers_ = std::move(workers);
  if (!workers_.empty()) epoch_.add(now, reading);
}

void HostLeakDetector::end_epoch() {
  epoch_.end_job();
  keep_worse(worst_epoch_, epoch_.worst_leak());
  epoch_ = LeakWatch(MemoryPlace::host);
}

void HostLeakDetector::report_present(std::vector<Finding>& present) const {
  // Every job grows while it loads, so until its GPU works it is left alone unless it gets near the limit.
  const auto unless_loading = [](const std::optional<Leak>& leak) {
    if (!leak || is_halfway_to_full(*leak)) return leak;
    // A cache that fills looks the same at first, so brief growth raises an alarm only if there is no time to wait.
    const bool can_wait = leak->growth.span.nominal_duration() < kLeastGrowthForAlarm &&
                          leak->seconds_to_full() >= to_seconds(kTimeToReact);
    return leak->may_be_loading || can_wait ? std::nullopt : leak;
  };
  auto finding = job_finding(unless_loading(job_.present_leak()));
  if (!finding) finding = epoch_finding(unless_loading(epoch_.present_leak()));
  if (finding) present.push_back(std::move(*finding));
  if (auto shm = shm_finding(unless_loading(shm_.present_leak()))) present.push_back(std::move(*shm));
}

void HostLeakDetector::finish(const Summary& /*summary*/, std::vector<Finding>& complete) {
  job_.end_job();
  shm_.end_job();
  end_epoch();
  auto finding = job_finding(job_.worst_leak());
  if (!finding) finding = epoch_finding(worst_epoch_);
  if (finding) complete.push_back(std::move(*finding));
  if (auto shm = shm_finding(shm_.worst_leak())) complete.push_back(std::move(*shm));
}

std::optional<Finding> HostLeakDetector::job_finding(const std::optional<Leak>& leak) const {
  if (!leak || leak->gain_mib() < kLeastHostGrowth * leak->growth.to_mib) return std::nullopt;
  if (leak->may_be_loading && leak->gain_mib() < kLeastBeyondImportsMib) return std::nullopt;
  const HostCulprit who = holders_.culprit(leak->growth.span);
  if (who.kind == HostCulprit::Kind::new_processes && !is_halfway_to_full(*leak)) return std::nullopt;

  Finding finding = leak_finding(
      FindingKind::host_memory_leak, *leak,
      {.heading = "Host memory leak",
       .holder = describe_holder(who),
       .container = limit_mib_ ? "the job's limit of " + describe_mib(*limit_mib_) : "the machine's memory"});
  if (leak->seconds_to_full() > to_seconds(kHarmlesslyFar)) finding.severity = Severity::info;
  finding.brief = "host memory " + finding.brief;
  finding.evidence = fmt::format("The job's processes were added up by {} size. {}",
                                 is_proportional_ ? "proportional" : "resident", finding.evidence);
  finding.process = who.process;
  explain(who, finding);
  return finding;
}

// Growth that the next set of workers starts afresh does no harm unless one epoch gets near the limit.
std::optional<Finding> HostLeakDetector::epoch_finding(const std::optional<Leak>& leak) const {
  if (!leak || (epochs_ > 1 && !is_halfway_to_full(*leak))) return std::nullopt;
  auto finding = job_finding(leak);
  if (finding && epochs_ > 1) {
    finding->evidence += fmt::format(" It falls when the workers are restarted, but came within {} of the limit.",
                                     describe_mib(*leak->left_mib));
  }
  return finding;
}

// /dev/shm is shared with other jobs, so it is reported only when it is about to fail this one.
std::optional<Finding> HostLeakDetector::shm_finding(const std::optional<Leak>& leak) const {
  if (!leak) return std::nullopt;
  Finding finding = leak_finding(FindingKind::host_memory_leak, *leak,
                                 {.heading = "Shared memory leak", .holder = "use", .container = "/dev/shm"});
  if (finding.severity != Severity::critical) return std::nullopt;
  finding.brief = "/dev/shm " + finding.brief;
  finding.evidence += " The figures are for all users of /dev/shm, so the growth may be another job's.";
  finding.advice =
      "A batch from a loader worker stays in /dev/shm for as long as any part of it is kept: clone() what you keep. In "
      "a container, raise --shm-size.";
  finding.subject = kShmSubject;
  return finding;
}

}  // namespace

std::unique_ptr<JobDetector> make_host_leak_detector() { return std::make_unique<HostLeakDetector>(); }

}  // namespace gpuvane
