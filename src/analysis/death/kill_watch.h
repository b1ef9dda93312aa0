#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "analysis/death/error_line.h"
#include "model/job.h"

namespace gpuvane {

// Follows the kernel's counts of OOM kills beside the processes of a job. A count says only that some process in the
// cgroup or on the machine was killed, and that may have been another job's.
class KillWatch {
 public:
  // How the job ended.
  struct End {
    Duration time{};
    Metrics counts;                         // read afterwards
    std::optional<ReportedSignal> sigkill;  // set if the command or another of its processes is known to have had one
    bool has_other_error = false;           // its output names a failure that a lost process does not explain
  };

  struct Kill {
    bool is_in_cgroup = false;  // otherwise only the machine's count is known
    bool is_certain = false;
    std::optional<JobProcess> victim;
    std::optional<double> limit_mib;
    std::optional<double> used_mib;  // by the whole job, at the last sample before
  };

  void add(Duration time, const std::shared_ptr<const JobSample>& job);

  // The kill that ended the job, if there was one.
  std::optional<Kill> find_kill(const End& end) const;

  // A process of the last sample, or one that left shortly before.
  std::optional<JobProcess> recall(int pid) const;

 private:
  // A rise of the count between two samples.
  struct Rise {
    Duration after;
    Duration by;
    std::shared_ptr<const JobSample> before;
  };

  // The largest of the processes that ended between two samples, while others went on.
  struct Departure {
    Duration after;
    Duration by;
    JobProcess process;
  };

  void take_counts(Duration time, const Metrics& counts);
  std::optional<Kill> judge(const End& end) const;
  std::optional<JobProcess> find_victim() const;

  std::shared_ptr<const JobSample> latest_;  // the last that had any process
  Duration latest_time_{};
  std::optional<double> in_cgroup_;
  std::optional<double> on_host_;
  std::optional<Rise> rise_;  // the last
  std::deque<Departure> departures_;
};

}  // namespace gpuvane
