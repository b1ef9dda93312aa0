#include "tui/model/tree_track.h"

#include "analysis/job/job_processes.h"

namespace gpuvane::tui {

void TreeTrack::add(const SamplePosition& now, const std::shared_ptr<const JobSample>& sample) {
  rates_.add(now.nominal_elapsed(), sample);
  read_at_ = now;
  std::erase_if(stacks_, [&](const auto& entry) { return find_process(*sample, entry.first) == nullptr; });
  for (const JobProcess& process : sample->processes) {
    if (!process.stack) continue;
    stacks_[process.pid] = {process.stack, now};
    why_no_stacks_.clear();
  }
  if (!sample->why_no_stacks.empty()) why_no_stacks_ = sample->why_no_stacks;
}

}  // namespace gpuvane::tui
