#pragma once

// The analysis layer turns a stream of frames into a Summary, in one pass and in bounded memory, so that a week of
// samples is handled like a minute of them. It cannot tell live frames from a recording or a log.
//
//   stats/      accumulates the figures: distributions, energy, phases and each process's use
//   findings/   has the engine that runs the detectors, and the table of finding kinds
//   detectors/  has one detector for each kind of finding. The larger ones keep their parts in death/, hang/, leak/ and
//               starvation/, and job/ tells them about a job's processes
//   checks/     evaluates --fail-on against a Summary, and compares summaries
//   groups/     compares groups of runs, with confidence intervals
//   fleet/      looks across hosts
//   usage/      adds up who held which card, which needs no Summary

#include <memory>
#include <optional>
#include <vector>

#include "analysis/findings/finding_engine.h"
#include "analysis/summary.h"
#include "model/health.h"

namespace gpuvane {

// The fields that a live screen and its findings need.
inline constexpr FieldSet kLiveFields = kHealthFields | FieldSet{Field::utilization_percent, Field::memory_busy_percent,
                                                                 Field::memory_used_mib,     Field::memory_total_mib,
                                                                 Field::temperature_c,       Field::power_w,
                                                                 Field::power_limit_w,       Field::energy_j,
                                                                 Field::throttle_reasons,    Field::last_xid};

// These tell how much of a busy card is at work. Where a card has them, together they cost two driver calls a sample.
inline constexpr FieldSet kActivityFields{Field::sm_active_percent, Field::tensor_active_percent,
                                          Field::dram_active_percent};

// The fields that a summary needs. A monitor samples these in addition to any that it prints.
inline constexpr FieldSet kSummaryFields = kLiveFields | kActivityFields;

class Summarizer final : public FrameSink {
 public:
  Summarizer();
  Summarizer(const Summarizer&) = delete;
  Summarizer& operator=(const Summarizer&) = delete;
  ~Summarizer() override;

  void add(const Frame& frame) override;

  // The findings that hold now; with a command, only where it runs. A finding is returned for as long as it lasts.
  // This is cheap enough to call after every frame, and must be called on the thread that adds them.
  std::vector<Finding> present_findings(const RunStart& start) const;

  // Call this once, after the last frame.
  Summary finish(const RunStart& start, const RunEnd& end);

 private:
  class GpuTotals;

  void add_energy_readings(const std::vector<EnergyReading>& readings);
  bool saw_command() const;

  Timeline timeline_;
  FindingEngine findings_;
  PhaseTotals phases_;
  JobTotals job_;
  ProbeTotals probe_;
  std::vector<std::unique_ptr<GpuTotals>> gpus_;  // by index, with holes
  std::optional<Duration> first_elapsed_;
  Summary summary_;
};

}  // namespace gpuvane
