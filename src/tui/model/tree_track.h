#pragma once

#include <map>
#include <memory>
#include <string>

#include "analysis/sample_position.h"
#include "analysis/stats/job_rates.h"

namespace gpuvane::tui {

// What is known of a job's process tree from its samples so far.
class TreeTrack {
 public:
  struct SeenStack {
    std::shared_ptr<const Stack> frames;
    SamplePosition at;
  };

  void add(const SamplePosition& now, const std::shared_ptr<const JobSample>& sample);

  // Null before the first sample.
  const JobSample* latest() const { return rates_.latest(); }
  const SamplePosition& read_at() const { return read_at_; }
  const JobRates& rates() const { return rates_; }

  // By pid, the last stack of each living process that has had one. Not every sample has stacks.
  const std::map<int, SeenStack>& stacks() const { return stacks_; }
  const std::string& why_no_stacks() const { return why_no_stacks_; }

 private:
  JobRates rates_{900ms};
  SamplePosition read_at_;
  std::map<int, SeenStack> stacks_;
  std::string why_no_stacks_;
};

}  // namespace gpuvane::tui
