#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "analysis/sample_position.h"
#include "model/run.h"

namespace gpuvane {

// What one of a job's processes took of the host over the whole run, or what several took together.
class HostUsage {
 public:
  // Notes the gauges and the activity of one sample.
  void add(const JobProcess& process);
  // Notes that a counter grew. `over` is the time that it took, or zero if that is not known.
  void count(Field counter, double growth, Duration over);
  void merge(const HostUsage& other);

  // A counter's growth, or the peak of a gauge in any one process. The fields are kJobProcessFields.
  Value operator[](Field field) const { return totals_[field]; }

  // The mean share of its time for which a process ran, or was queued, by a counter of seconds. 1 is one core.
  std::optional<double> share(Field counter) const;

  // The activities that were seen, each with its share of the samples, the largest first.
  std::vector<std::pair<Activity, double>> activities() const;

 private:
  struct TimedGrowth {
    double growth = 0;
    Duration over{};
  };

  void combine(Field field, Value value);

  Metrics totals_;
  std::map<Field, TimedGrowth> timed_;
  std::map<Activity, std::uint64_t> samples_;
};

struct JobProcessUse {
  int pid = 0;
  int parent = 0;
  std::shared_ptr<const ProcessIdentity> identity;  // never null
  ProcessRole role = ProcessRole::other;
  std::optional<int> rank;
  Span seen;
  HostUsage use;
};

// Processes that do the same work, such as all loader workers.
struct JobGroup {
  ProcessRole role = ProcessRole::other;
  std::string name;        // empty if their names differ
  std::vector<int> ranks;  // in ascending order
  std::uint64_t processes = 0;
  int pid = 0;  // of one of them
  HostUsage use;
};

struct JobSummary {
  std::vector<JobProcessUse> processes;  // by pid; of those that ended early, only the busiest
  std::vector<JobGroup> groups;          // every process that was seen is in one of these few
  std::uint64_t process_count = 0;
  HostUsage use;  // of all the processes
  // kJobFields: the growth of a counter, the peak of what was used, and the least of a limit or of what was left.
  Metrics metrics;
  bool is_truncated = false;
  std::string why_no_stacks;
};

// Accumulates the samples of a job in bounded memory, however many processes come and go.
class JobTotals {
 public:
  void add(const SamplePosition& now, const JobSample& sample);

  // Gives nothing if there was no sample.
  std::optional<JobSummary> finish(const JobOutcome& outcome);

 private:
  struct Reading {
    double value = 0;
    std::optional<Duration> at;
  };
  struct Track {
    JobProcessUse total;
    bool counts_from_zero = false;  // it started during the run, so all that its counters hold belongs to the run
    std::array<std::optional<Reading>, kJobProcessFields.size()> last;
  };
  using GroupKey = std::tuple<ProcessRole, std::optional<int>, std::string>;

  static bool is_another_process(const Track& track, const JobProcess& process);
  void add_process(const SamplePosition& now, const JobProcess& process);
  void add_job_metrics(const Metrics& metrics);
  void add_to_group(const JobProcessUse& process);
  void forget_idlest(const SamplePosition& now);

  bool has_sample_ = false;
  std::map<int, Track> tracks_;
  std::map<GroupKey, JobGroup> groups_;  // until finish(), only of the processes that have left `tracks_`
  std::map<Field, double> last_counts_;
  JobSummary summary_;
};

}  // namespace gpuvane
