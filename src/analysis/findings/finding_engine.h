#pragma once

// The finding engine, which `monitor`, `report`, `top` and Python all use.
//
// For each card, and each instance of a divided card, it makes one Detector of every kind in finding_kinds.h and feeds
// it that scope's samples. A kind that is about the whole job gets one JobDetector instead. The same detectors then
// answer two questions: what holds now, and what the findings of the whole run are. So a rule and its thresholds exist
// once, in the detector of its kind.
//
// The engine's memory is bounded however long the run is. It can be copied, and the copy goes on independently.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "analysis/findings/detector.h"
#include "analysis/findings/finding_log.h"

namespace gpuvane {

class FindingEngine {
 public:
  // Tells how the monitored command has used a scope so far. It gives nothing if no command is monitored.
  using CommandUseOf = std::function<std::optional<CommandUse>(const Scope&)>;

  FindingEngine();

  void add(const SamplePosition& now, const Frame& frame);

  // The findings that hold as of the latest frame, in no particular order. With a command, scopes that it has not used
  // are left out, and so are other people's leaks.
  std::vector<Finding> present(const CommandUseOf& use_of = {}) const;

  // Sets the findings and the leak verdicts of a summary that is otherwise complete. Call it once, after the last
  // frame.
  void finish(Summary& summary);

 private:
  // Owns some detectors, and clones them when it is copied.
  template <typename Kind>
  struct DetectorList : std::vector<std::unique_ptr<Kind>> {
    DetectorList() = default;
    DetectorList(const DetectorList& other) : std::vector<std::unique_ptr<Kind>>() {
      for (const auto& detector : other) this->push_back(detector->clone());
    }
    DetectorList& operator=(const DetectorList& other) { return *this = DetectorList(other); }
    DetectorList(DetectorList&&) = default;
    DetectorList& operator=(DetectorList&&) = default;
  };

  // The detectors of one scope.
  class DetectorSet {
   public:
    explicit DetectorSet(const Scope& scope);

    void add(Observation&& seen, FindingLog& log);
    // Appends nothing unless the scope was in the frame with that sample number.
    void report_present(std::uint64_t sample, const CommandUseOf& use_of, std::vector<Finding>& present) const;
    LeakVerdict finish(const FinishedRun& run, FindingLog& log);

   private:
    Finding with_scope(Finding finding) const;

    Scope scope_;
    DetectorList<Detector> detectors_;
    std::uint64_t latest_sample_ = 0;
  };

  struct CardDetectors {
    DetectorSet whole;
    PerInstance<DetectorSet> instances;
  };

  void finish_card(const Summary& summary, GpuSummary& gpu);

  std::vector<std::optional<CardDetectors>> cards_;  // by GPU index, with holes
  DetectorList<JobDetector> job_detectors_;
  FindingLog log_;
  std::uint64_t latest_sample_ = 0;
};

}  // namespace gpuvane
