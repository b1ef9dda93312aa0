#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "analysis/findings/detector.h"
#include "analysis/starvation/dip_counter.h"
#include "analysis/starvation/explanation.h"
#include "base/duration_text.h"
#include "base/text.h"
#include "base/units.h"

namespace gpuvane {
namespace {

// A card mostly waits below the first utilization. Up to the second, that is said only if the cause is the job's own.
constexpr double kMostlyWaitingPercent = 50;
constexpr double kOftenWaitingPercent = 60;

constexpr Duration kShortestWork = 10s;
constexpr std::uint64_t kFewestWorkSamples = 10;

// A pause is a row of samples at 0%. A long one may be a checkpoint or a compilation, which `idle` is for. So long ones
// count as waiting only if they keep coming.
constexpr Duration kLongPause = 2s;
constexpr std::uint64_t kFewestSamplesOfLongPause = 3;
constexpr std::uint64_t kFewestRecurringPauses = 3;
// No batch takes this long to come. The card then has no work to wait for, as under a notebook overnight.
constexpr Duration kLongestWait = 10min;

// The work is also judged in blocks, to tell what holds now, and to find a run that starves for only a part of its
// time.
constexpr Duration kShortestBlock = 30s;
constexpr std::uint64_t kFewestBlockSamples = 30;
constexpr double kStarvedBlockPercent = 40;
constexpr double kLeastStarvedShare = 0.25;

// Some samples of a card, which need not be consecutive, and what its job did in them.
struct Stretch {
  std::optional<Span> span;
  std::uint64_t samples = 0;
  Duration time{};  // nominal, as in SamplePosition
  double percent_sum = 0;
  double host_cpu_percent_sum = 0;
  double host_cpu_samples = 0;
  std::optional<HostEvidence> host;  // a log has none, and is read faster without

  double mean_percent() const { return percent_sum / static_cast<double>(samples); }
  std::optional<double> host_cpu_percent() const {
    return host_cpu_samples > 0 ? std::optional(host_cpu_percent_sum / host_cpu_samples) : std::nullopt;
  }

  Stretch& operator+=(const Stretch& other) {
    if (!other.span) return *this;
    if (!span) span = other.span;
    if (other.span->start.sample < span->start.sample) span->start = other.span->start;
    if (other.span->end.sample > span->end.sample) span->end = other.span->end;
    samples += other.samples;
    time += other.time;
    percent_sum += other.percent_sum;
    host_cpu_percent_sum += other.host_cpu_percent_sum;
    host_cpu_samples += other.host_cpu_samples;
    if (other.host) (host ? *host : host.emplace()) += *other.host;
    return *this;
  }

  void clear() {
    span.reset();
    samples = 0;
    time = 0s;
    percent_sum = 0;
    host_cpu_percent_sum = 0;
    host_cpu_samples = 0;
    host.reset();
  }
};

// Finds a job that holds a card which mostly waits, evenly or in dips, and has the cause looked for on the host. Only
// the time from the job's first work on the card to its last counts, so that starting up and winding down do not.
class StarvationDetector final : public DetectorBase<StarvationDetector> {
 public:
  using DetectorBase::DetectorBase;

  void add(const Observation& seen, std::vector<Finding>& complete) override;
  void report_present(std::optional<CommandUse> use, std::vector<Finding>& present) const override;
  void finish(const FinishedRun& run, Conclusions& conclusions) override;

 private:
  bool is_at_rest() const { return pause_.time > kLongestWait && pause_.samples >= kFewestSamplesOfLongPause; }
  void end_job();
  void add_to(Stretch& stretch, const Observation& seen);
  void end_pause();
  void end_block();
  std::optional<Finding> judge_level(const Stretch& work) const;
  std::optional<Finding> finding_of(const Stretch& work, const std::optional<RegularDips>& dips) const;

  bool has_worked_ = false;  // the present job has
  double working_mib_ = 0;
  bool may_be_desktop_ = true;  // no job is watched, and little memory has been in use
  JobPresence presence_;
  Duration previous_{};
  HostObserver observer_;
  DipCounter dips_;

  Stretch pause_;  // since the last work
  Stretch long_pauses_;
  std::uint64_t long_pause_count_ = 0;
  Stretch block_;
  Stretch earlier_blocks_;
  Stretch starved_blocks_;          // these are among `earlier_blocks_`
  std::optional<Finding> present_;  // from the last block
};

void StarvationDetector::add(const Observation& seen, std::vector<Finding>& /*complete*/) {
  const double mib = seen.used_mib.value_or(working_mib_);
  // When most of the memory is released, the job has ended.
  if (has_worked_ && (seen.now.after_gap || mib < working_mib_ / 4 || is_at_rest())) end_job();
  if (!seen.utilization_percent) return;
  const double percent = *seen.utilization_percent;
  dips_.add(seen.now, percent);
  if (percent > 0) working_mib_ = mib;

  // A log may have no memory, and then its utilization must do.
  const bool is_held = presence_.add(mib, seen.processes, seen.job) || (!seen.used_mib && seen.job == nullptr);
  may_be_desktop_ = may_be_desktop_ && seen.job == nullptr && mib < small_use_mib(seen.total_mib.value_or(0));
  if (has_worked_ && is_held) {
    if (percent > 0 && pause_.samples > 0) end_pause();
    add_to(percent > 0 ? block_ : pause_, seen);
    if (block_.time >= kShortestBlock && block_.samples >= kFewestBlockSamples) end_block();
  } else if (has_worked_) {
    pause_.clear();
    present_.reset();
    observer_ = {};
  }
  has_worked_ = has_worked_ || (percent > 0 && is_held);
  previous_ = seen.now.nominal_elapsed();
}

void StarvationDetector::end_job() {
  has_worked_ = false;
  working_mib_ = 0;
  observer_ = {};
  dips_.end_job();
  pause_.clear();
  present_.reset();
}

void StarvationDetector::add_to(Stretch& stretch, const Observation& seen) {
  extend(stretch.span, seen.now);
  ++stretch.samples;
  stretch.time += seen.now.nominal_elapsed() - previous_;
  stretch.percent_sum += *seen.utilization_percent;
  if (auto cpu_percent = seen.host.metrics.number(Field::utilization_percent)) {
    stretch.host_cpu_percent_sum += *cpu_percent;
    ++stretch.host_cpu_samples;
  }
  if (seen.job == nullptr) return;
  observer_.observe(seen, stretch.host ? *stretch.host : stretch.host.emplace());
}

void StarvationDetector::end_pause() {
  const bool is_long = pause_.time >= kLongPause && pause_.samples >= kFewestSamplesOfLongPause;
  (is_long ? long_pauses_ : block_) += pause_;
  long_pause_count_ += is_long ? 1 : 0;
  pause_.clear();
}

void StarvationDetector::end_block() {
  // Without a job to look into, this would only repeat the utilization that a live screen shows anyway.
  present_ = block_.host ? judge_level(block_) : std::nullopt;
  if (block_.mean_percent() < kStarvedBlockPercent) starved_blocks_ += block_;
  earlier_blocks_ += block_;
  block_.clear();
}

void StarvationDetector::report_present(std::optional<CommandUse> /*use*/, std::vector<Finding>& present) const {
  if (present_ && pause_.time < kShortestBlock) present.push_back(*present_);
}

void StarvationDetector::finish(const FinishedRun& /*run*/, Conclusions& conclusions) {
  Stretch work = earlier_blocks_;
  work += block_;
  if (long_pause_count_ >= kFewestRecurringPauses) work += long_pauses_;

  std::optional<Finding> finding;
  if (const auto dips = dips_.regular_dips()) {
    if (long_pause_count_ < kFewestRecurringPauses) work += long_pauses_;
    finding = finding_of(work, dips);
  } else {
    finding = judge_level(work);
    if (!finding && to_seconds(starved_blocks_.time) >= kLeastStarvedShare * to_seconds(work.time))
      finding = judge_level(starved_blocks_);
  }
  if (finding) conclusions.findings.push_back(std::move(*finding));
}

std::optional<Finding> StarvationDetector::judge_level(const Stretch& work) const {
  if (work.time < kShortestWork || work.samples < kFewestWorkSamples || work.mean_percent() >= kOftenWaitingPercent)
    return std::nullopt;
  if (may_be_desktop_ && work.mean_percent() < kWorkingPercent) return std::nullopt;
  return finding_of(work, std::nullopt);
}

std::optional<Finding> StarvationDetector::finding_of(const Stretch& work,
                                                      const std::optional<RegularDips>& dips) const {
  // A card that is busy for most of the time loses only its dips. One that mostly waits loses all of its waiting.
  const bool is_dipping = dips && (work.samples == 0 || dips->busy_percent >= kOftenWaitingPercent);
  const double busy_share = work.samples > 0 ? work.mean_percent() / 100 : 1 - dips->lost_share;
  const HostEvidence host = work.host.value_or(HostEvidence());
  const Diagnosis diagnosis = diagnose(host, busy_share);
  const bool is_doubtful = diagnosis.blames_other_processes() || (diagnosis.cause == StarvationCause::unknown && !dips);
  if (is_doubtful && 100 * busy_share >= kMostlyWaitingPercent) return std::nullopt;

  const double lost_share = is_dipping ? dips->lost_share : 1 - busy_share;
  const Span span = is_dipping ? dips->span : *work.span;
  const bool is_timed = span.duration().has_value();
  const Duration time = is_dipping ? span.nominal_duration() : work.time;
  const Duration lost = from_seconds(lost_share * to_seconds(time));

  Finding finding{.kind = FindingKind::starved,
                  .span = span,
                  .message = scope().name() + " was starved: ",
                  .brief = fmt::format("waits {} of the time", describe_share(lost_share)),
                  .figures = {{"period_s", dips && is_timed ? std::optional(to_seconds(dips->period)) : std::nullopt},
                              {"lost_percent", 100 * lost_share},
                              {"lost_s", is_timed ? std::optional(to_seconds(lost)) : std::nullopt},
                              {"host_cpu_percent", work.host_cpu_percent()}}};
  if (is_dipping) {
    finding.message +=
        fmt::format("dips every {} lost {} of its time",
                    is_timed ? format_duration(dips->period) : count_of((dips->period + 500ms) / 1s, "sample"),
                    describe_share(lost_share));
    finding.evidence = fmt::format("Utilization fell from about {}% {} times, and came back each time.",
                                   format_number(dips->busy_percent, 0), dips->count);
  } else {
    finding.message += fmt::format("it waited for {} of its time", describe_share(lost_share));
    finding.evidence = fmt::format("From its first work to its last, utilization averaged {} in {}.",
                                   describe_share(busy_share), count_of(work.samples, "sample"));
  }
  if (is_timed) finding.message += fmt::format(" ({} of {})", format_duration(lost), format_duration(time));
  if (!dips && diagnosis.looks == nullptr) finding.symptom_of = FindingKind::imbalance;
  explain_starvation(host, diagnosis, busy_share, finding);
  return finding;
}

}  // namespace

std::unique_ptr<Detector> make_starvation_detector(const Scope& scope) {
  return std::make_unique<StarvationDetector>(scope);
}

}  // namespace gpuvane
