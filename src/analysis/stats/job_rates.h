#pragma once

#include <memory>
#include <optional>

#include "base/time.h"
#include "model/job.h"

namespace gpuvane {

// How fast the counters of a job's processes grow at present. It shares the samples, and so is cheap to copy.
class JobRates {
 public:
  // A rate is the mean over one to two windows, or since the sample before if that is longer.
  explicit JobRates(Duration window) : window_(window) {}

  void add(Duration elapsed, std::shared_ptr<const JobSample> sample);

  // Null before the first sample.
  const JobSample* latest() const { return latest_.sample.get(); }

  // For a process of the latest sample. It is unknown until the process has been watched for long enough.
  std::optional<double> per_second(const JobProcess& process, Field counter) const;

  // The sum over the processes for which that is known, of one role or of all. It is unknown if it is known for none.
  std::optional<double> total_per_second(Field counter, std::optional<ProcessRole> role = std::nullopt) const;

 private:
  struct Timed {
    Duration elapsed{};
    std::shared_ptr<const JobSample> sample;
  };

  Duration window_;
  Timed base_;
  Timed next_base_;
  Timed latest_;
};

}  // namespace gpuvane
