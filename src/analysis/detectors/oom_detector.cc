#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "analysis/findings/detector.h"
#include "analysis/leak/preallocation.h"
#include "analysis/thresholds.h"
#include "base/text.h"
#include "base/units.h"

namespace gpuvane {
namespace {

// A full card counts as full until its use falls below this, so that the finding does not flicker at kNearlyFull.
constexpr double kNoLongerFull = 0.93;

// Finds where a card or instance is nearly full, and which process held the most. That is only info if the memory was
// taken in advance. Whether a command died of it is for the death detector to say.
class OomDetector final : public DetectorBase<OomDetector> {
 public:
  using DetectorBase::DetectorBase;

  void add(const Observation& seen, std::vector<Finding>& complete) override;
  void report_present(std::optional<CommandUse> use, std::vector<Finding>& present) const override;
  void finish(const FinishedRun& run, Conclusions& conclusions) override;

 private:
  // The highest use of memory in some samples, and the process that held the most at that time.
  struct Peak {
    double mib = 0;
    double usable_mib = 0;
    std::optional<ProcessRef> holder;
    double held_mib = 0;

    void raise(const Observation& seen);
  };

  // Some samples at kNearlyFull or above.
  struct FullTime {
    std::optional<Span> span;  // from the first to the last
    std::uint64_t samples = 0;
    Peak peak;
  };

  void end_job();
  Finding finding_at(const Peak& peak, bool is_preallocated) const;

  double total_mib_ = 0;
  Peak latest_;
  Streak full_;
  Preallocation pool_;
  FullTime of_this_job_;
  FullTime by_design_;
  FullTime by_need_;
};

void OomDetector::Peak::raise(const Observation& seen) {
  if (*seen.used_mib <= mib) return;
  *this = {.mib = *seen.used_mib, .usable_mib = *seen.usable_mib};
  for (const Process& process : seen.processes) {
    if (process.metrics.number(Field::memory_used_mib) <= held_mib) continue;
    holder = refer_to(process);
    held_mib = *process.metrics.number(Field::memory_used_mib);
  }
}

void OomDetector::add(const Observation& seen, std::vector<Finding>& /*complete*/) {
  const SamplePosition& now = seen.now;
  if (!seen.used_mib || seen.usable_mib <= 0) return full_.add(now, /*holds=*/false);
  const double used = latest_.mib = *seen.used_mib;
  const double usable = latest_.usable_mib = *seen.usable_mib;
  total_mib_ = *seen.total_mib;

  if (pool_.ends_with(used)) end_job();
  pool_.add(now, used, usable, used >= kEmptyCardMib && seen.may_be_working());
  full_.add(now, used >= (full_.holds() ? kNoLongerFull : kNearlyFull) * usable);
  if (used < kNearlyFull * usable) return;
  of_this_job_.peak.raise(seen);
  extend(of_this_job_.span, now);
  ++of_this_job_.samples;
}

void OomDetector::end_job() {
  if (!of_this_job_.span) return;
  const FullTime job = std::exchange(of_this_job_, {});
  FullTime& all = pool_.holds() ? by_design_ : by_need_;
  extend(all.span, job.span->start);
  extend(all.span, job.span->end);
  all.samples += job.samples;
  if (job.peak.mib > all.peak.mib) all.peak = job.peak;
}

void OomDetector::report_present(std::optional<CommandUse> /*use*/, std::vector<Finding>& present) const {
  if (!full_.is_settled()) return;
  Finding& finding = present.emplace_back(finding_at(latest_, pool_.holds()));
  finding.span = full_.span();
  finding.brief = fmt::format("memory is {} full{}", describe_share(latest_.mib / latest_.usable_mib),
                              pool_.holds() ? ", and has been from the start" : "");
  if (!pool_.holds()) finding.evidence = "The next large allocation may fail.";
}

void OomDetector::finish(const FinishedRun& run, Conclusions& conclusions) {
  end_job();
  const bool is_preallocated = !by_need_.span;
  const FullTime& full = is_preallocated ? by_design_ : by_need_;
  if (!full.span) return;
  Finding& finding = conclusions.findings.emplace_back(finding_at(full.peak, is_preallocated));
  finding.span = *full.span;
  finding.evidence +=
      fmt::format(" It was at least {} full in {}.", describe_share(kNearlyFull), count_of(full.samples, "sample"));
  if (const auto& exit = run.summary.end.exit; exit && exit->status != 0)
    finding.figures.push_back({"exit_status", exit->status});
}

Finding OomDetector::finding_at(const Peak& peak, bool is_preallocated) const {
  Finding finding{.kind = FindingKind::near_oom,
                  .severity = is_preallocated ? Severity::info : Severity::warning,
                  .message = fmt::format("{} was nearly {}: {} of {}", scope().name(),
                                         is_preallocated ? "full from the start of its job" : "out of memory",
                                         format_number(peak.mib, 0), describe_mib(peak.usable_mib)),
                  .evidence = fmt::format("At the peak the {} was {} full.", scope().noun(),
                                          describe_share(peak.mib / peak.usable_mib)),
                  .advice = "Use a smaller batch, activation checkpointing or lower precision.",
                  .figures = {{"peak_mib", peak.mib}, {"total_mib", total_mib_}, {"usable_mib", peak.usable_mib}},
                  .process = peak.holder};
  if (is_preallocated) {
    finding.cause = "The level stayed flat, as when vLLM, JAX or TensorFlow takes its memory in advance.";
    finding.advice = "If your framework does not do that, the job only just fits. Its own figures tell what it uses.";
  }
  if (peak.usable_mib < total_mib_) {
    finding.evidence += fmt::format(" The driver keeps another {}.", describe_mib(total_mib_ - peak.usable_mib));
  }
  if (peak.holder) {
    finding.evidence +=
        fmt::format(" The most, {}, was held by {}.", describe_mib(peak.held_mib), describe_process(*peak.holder));
  }
  return finding;
}

}  // namespace

std::unique_ptr<Detector> make_oom_detector(const Scope& scope) { return std::make_unique<OomDetector>(scope); }

}  // namespace gpuvane
