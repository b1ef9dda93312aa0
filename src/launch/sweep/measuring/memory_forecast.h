#pragma once

// What --mem auto expects a job to need, from the peaks of the jobs that are like it.
//
// Two jobs are alike if they differ only in traits that do not matter. A trait is taken to matter until two jobs that
// differ in it alone have had about the same peak, as seeds soon do. It matters for good once two such jobs have not.

#include <deque>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "launch/sweep/plan/plan.h"

namespace gpuvane {

// A job's number, and what sets it apart from the sweep's other jobs.
struct JobTraits {
  JobNumber job = 0;
  std::vector<std::string> values;  // one for each parameter, and the shell line

  static JobTraits of(const Plan& plan, JobNumber job);
};

struct MeasuredPeak {
  const JobTraits* traits = nullptr;
  double mib = 0;
};

class MemoryForecast {
 public:
  // Takes the peak of a job that has succeeded.
  void add(JobTraits traits, double peak_mib);

  // Gives nothing until a job has succeeded. The peaks so far of the `running` jobs can only raise the result.
  std::optional<double> peak_of(const JobTraits& traits, std::span<const MeasuredPeak> running) const;

 private:
  enum class Effect { none_seen, unknown, no, yes };  // of a trait on the peak; at first it has only one value

  struct Finished {
    JobTraits traits;
    double mib = 0;
  };

  std::vector<std::size_t> differences(const JobTraits& one, const JobTraits& other) const;
  bool shares_a_trait(const JobTraits& one, const JobTraits& other) const;
  double guess_for_new_kind(const JobTraits& traits, std::span<const MeasuredPeak> running) const;

  std::vector<Effect> effects_;
  std::deque<Finished> finished_;
};

// What to reserve for an expected peak. It adds a margin, because jobs differ a little and samples can miss the very
// peak.
double reservation_for_peak(double peak_mib);

}  // namespace gpuvane
