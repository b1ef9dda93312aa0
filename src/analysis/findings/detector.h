#pragma once

// The interface between the finding engine and the code for one kind of finding.

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "analysis/findings/finding.h"
#include "analysis/summary.h"
#include "analysis/thresholds.h"

namespace gpuvane {

// One sample of the card or instance that a detector watches.
struct Observation {
  const SamplePosition& now;
  const HostSample& host;
  const DeviceSample& card;
  const Metrics& metrics;              // of the card or of the instance
  std::span<const Process> processes;  // those on the card or in the instance
  const JobSample* job;                // may be null
  std::span<const Mark> marks;         // those made since the previous sample
  std::span<const DeviceSample> all_cards;
  const ProbeReports* probe = nullptr;  // of all cards

  // Most detectors need these, and they run for every row of a log, so the readings are looked up only once.
  std::optional<double> utilization_percent;
  std::optional<double> used_mib;
  std::optional<double> total_mib;
  std::optional<double> usable_mib;

  // GCC copies an optional through the stack, which is slow, so this assigns the numbers instead.
  void look_up_readings() {
    // NOLINTBEGIN(bugprone-optional-value-conversion)
    if (auto percent = metrics.number(Field::utilization_percent)) utilization_percent = *percent;
    if (auto mib = metrics.number(Field::memory_used_mib)) used_mib = *mib;
    if (auto mib = capacity_mib(metrics)) total_mib = *mib;
    if (auto mib = usable_capacity_mib(metrics)) usable_mib = *mib;
    // NOLINTEND(bugprone-optional-value-conversion)
  }

  // Unknown is not idle.
  bool may_be_working() const { return utilization_percent.value_or(100) >= kWorkingPercent; }
};

// What a detector can draw on when the run is over.
struct FinishedRun {
  const Summary& summary;         // complete, but for its findings and leak verdicts
  const GpuSummary& gpu;          // the detector's card
  std::optional<CommandUse> use;  // the command's use of the detector's scope; nothing if no command was monitored
};

// What the detectors of one scope make of the whole run.
struct Conclusions {
  std::vector<Finding> findings;
  LeakVerdict leak_verdict = LeakVerdict::unknown;
};

// Looks for one kind of finding on one card or instance, in bounded memory. It need not set a finding's `gpu` and
// `instance`, as the engine does that.
class Detector {
 public:
  virtual ~Detector() = default;

  // A replay goes back in time by keeping copies of its detectors.
  virtual std::unique_ptr<Detector> clone() const = 0;

  // Takes the next sample, and appends the findings for the summary that are complete with it.
  virtual void add(const Observation& /*seen*/, std::vector<Finding>& /*complete*/) {}

  // Appends the findings that hold as of the latest sample. `use` is as in FinishedRun.
  virtual void report_present(std::optional<CommandUse> /*use*/, std::vector<Finding>& /*present*/) const {}

  // Called once after the last sample, for the findings that were still open or that need the whole run.
  virtual void finish(const FinishedRun& /*run*/, Conclusions& /*conclusions*/) {}
};

// The base of every detector. It keeps the scope, and implements clone() with the copy constructor of Derived.
template <typename Derived>
class DetectorBase : public Detector {
 public:
  // The constructor is public so that a detector can inherit it.
  // NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility)
  explicit DetectorBase(Scope scope) : scope_(std::move(scope)) {}

  std::unique_ptr<Detector> clone() const final {
    return std::make_unique<Derived>(static_cast<const Derived&>(*this));
  }

 protected:
  const Scope& scope() const { return scope_; }

 private:
  Scope scope_;
};

// Looks for one kind of finding that is about the whole job. Its methods are those of Detector, but it sees whole
// frames, and it sets a finding's `gpu` itself if there is one.
class JobDetector {
 public:
  virtual ~JobDetector() = default;

  virtual std::unique_ptr<JobDetector> clone() const = 0;
  virtual void add(const SamplePosition& now, const Frame& frame, std::vector<Finding>& complete) = 0;
  virtual void report_present(std::vector<Finding>& /*present*/) const {}

  // By now the summary has its leak verdicts, and all findings but those that job detectors give here.
  virtual void finish(const Summary& summary, std::vector<Finding>& complete) = 0;
};

// The base of every job detector. It implements clone() with the copy constructor of Derived.
template <typename Derived>
class JobDetectorBase : public JobDetector {
 public:
  std::unique_ptr<JobDetector> clone() const final {
    return std::make_unique<Derived>(static_cast<const Derived&>(*this));
  }

 private:
  friend Derived;
  JobDetectorBase() = default;
  JobDetectorBase(const JobDetectorBase&) = default;
};

// Follows how long a condition has held without a break.
class Streak {
 public:
  // A condition is reported only after this many samples, so that one that flickers raises nothing.
  static constexpr std::uint64_t kSettledSamples = 3;

  void add(const SamplePosition& now, bool holds) {
    if (!holds || now.after_gap) span_.reset();
    if (holds) extend(span_, now);
  }

  bool holds() const { return span_.has_value(); }
  bool is_settled() const { return span_ && span_->samples() + 1 >= kSettledSamples; }
  const Span& span() const { return *span_; }

 private:
  std::optional<Span> span_;
};

}  // namespace gpuvane
