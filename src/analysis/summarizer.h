#pragma once

#include <memory>
#include <vector>

#include "analysis/findings/finding_log.h"
#include "analysis/summary.h"

namespace gpuvane {

// What a summary draws on, and so what a monitor watches, whatever it prints.
inline constexpr FieldSet kSummaryFields{Field::utilization_percent, Field::memory_busy_percent,
                                         Field::memory_used_mib,     Field::memory_total_mib,
                                         Field::temperature_c,       Field::power_w,
                                         Field::power_limit_w,       Field::energy_j,
                                         Field::throttle_reasons,    Field::last_xid};

// Turns a stream of frames of any length into a Summary, in bounded memory.
class Summarizer final : public FrameSink {
 public:
  Summarizer();
  Summarizer(const Summarizer&) = delete;
  Summarizer& operator=(const Summarizer&) = delete;
  ~Summarizer() override;

  void add(const Frame& frame) override;

  // The leaks going on now that will fill their card within the hour; with a command, only its own. Cheap enough to
  // call after every frame, on the thread that adds them. A leak is returned for as long as it lasts.
  std::vector<Finding> urgent_leaks(const RunStart& start) const;

  // Call once, after the last frame.
  Summary finish(const RunStart& start, const RunEnd& end);

 private:
  class GpuAnalysis;

  bool saw_command() const;

  Timeline timeline_;
  FindingLog findings_;
  PhaseLedger phases_;
  std::vector<std::unique_ptr<GpuAnalysis>> gpus_;  // by index, with holes
  std::optional<Duration> first_elapsed_;
  Summary summary_;
};

}  // namespace gpuvane
