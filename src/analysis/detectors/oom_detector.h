#pragma once

#include <array>
#include <optional>
#include <vector>

#include "analysis/findings/finding_log.h"
#include "model/run.h"

namespace gpuvane {

// Finds where a card was nearly full, who held it, and whether the command died of it.
class OomDetector {
 public:
  OomDetector(int gpu, FindingLog& log) : gpu_(gpu), log_(log) {}

  void add(const SamplePosition& now, const DeviceSample& sample);
  void finish(const std::optional<CommandExit>& exit);

 private:
  struct Peak {
    SamplePosition at;
    double mib = 0;
    std::optional<ProcessRef> holder;
    double held_mib = 0;

    void raise(const SamplePosition& now, double used_mib, const std::vector<Process>& processes);
  };

  std::vector<Peak> last_seconds(Duration run_time) const;
  bool report_death(const CommandExit& exit);
  Finding finding_at(const Peak& peak) const;

  int gpu_;
  FindingLog& log_;
  double total_mib_ = 0;
  Peak peak_;
  std::optional<Span> nearly_full_;
  std::uint64_t nearly_full_samples_ = 0;
  std::array<Peak, 10> recent_;  // a ring with the peak of each second, or of each sample if those are further apart
  std::uint64_t seconds_ = 0;
  Duration next_second_{};
};

}  // namespace gpuvane
