#include "analysis/summarizer.h"

#include <algorithm>

#include "analysis/detectors/health_detector.h"
#include "analysis/detectors/idle_detector.h"
#include "analysis/detectors/imbalance.h"
#include "analysis/detectors/neighbour.h"
#include "analysis/detectors/oom_detector.h"
#include "analysis/detectors/spike_detector.h"
#include "analysis/detectors/starvation_detector.h"
#include "analysis/detectors/throttle_detector.h"
#include "analysis/leak/leak_detector.h"
#include "analysis/stats/field_statistics.h"
#include "analysis/thresholds.h"

namespace gpuvane {

class Summarizer::GpuAnalysis {
 public:
  GpuAnalysis(int gpu, FindingLog& log)
      : log_(log),
        health_(gpu, log),
        leaks_(gpu),
        oom_(gpu, log),
        starvation_(gpu, log),
        throttling_(gpu, log),
        spikes_(gpu, log),
        idle_(gpu, log) {}

  // This runs for every row of a log. The detectors leave their optionals non-const, because GCC copies a const one
  // through the stack, which doubles their time.
  void add(const SamplePosition& now, const DeviceSample& sample, const HostSample& host, PhaseLedger& phases) {
    if (device_ != sample.device) device_ = sample.device;
    ++samples_;
    statistics_.add(sample.metrics);
    phases.add(sample, energy_.add(now, sample.metrics));
    ledger_.add(now, sample);
    health_.add(now, sample);
    leaks_.add(now, sample);
    oom_.add(now, sample);
    starvation_.add(now, sample.metrics, host);
    throttling_.add(now, sample.metrics);
    spikes_.add(now, sample.metrics);
    idle_.add(now, sample.metrics);
    if (sample.metrics.number(Field::memory_used_mib).value_or(kEmptyCardMib) >= kEmptyCardMib)
      occupied_.add(now, sample.metrics);
    if (saw_command() && ledger_.command_seen()->end.sample == now.sample) with_command_.add(now, sample.metrics);
  }

  GpuSummary finish(std::optional<CommandUse> use, const RunEnd& end) {
    health_.finish();
    oom_.finish(end.exit);
    starvation_.finish();
    throttling_.finish();
    spikes_.finish();
    idle_.finish();
    GpuSummary summary{.device = *device_,
                       .samples = samples_,
                       .energy = energy_.total(),
                       .processes = ledger_.processes(),
                       .forgotten_processes = ledger_.forgotten(),
                       .command_use = use.value_or(CommandUse::unknown),
                       .by_command = ledger_.command(),
                       .by_others = ledger_.others(),
                       .leak_verdict = leaks_.finish(use, log_)};
    statistics_.write_to(summary);
    if (use == CommandUse::used) {
      if (auto neighbour = find_neighbour(summary, *ledger_.command_seen())) log_.add(std::move(*neighbour));
    }
    return summary;
  }

  const LeakDetector& leaks() const { return leaks_; }
  const ActiveLoad& engagement() const { return saw_command() ? with_command_ : occupied_; }
  bool saw_command() const { return ledger_.saw_command(); }

  // Once the command has been recognised on any GPU, the driver's pids are known to be ours, and nameless use is not
  // its. Nothing if there is no command.
  std::optional<CommandUse> command_use(const RunStart& start, bool recognised_anywhere) const {
    if (start.command.empty()) return std::nullopt;
    if (ledger_.saw_command()) return CommandUse::used;
    const bool could_hide = !ledger_.was_mostly_listed() || (ledger_.saw_nameless_use() && !recognised_anywhere);
    return could_hide ? CommandUse::unknown : CommandUse::unused;
  }

  bool is_reported(const RunStart& start) const {
    return start.expected_gpus.empty() || std::ranges::count(start.expected_gpus, device_->index) > 0 || saw_command();
  }

 private:
  FindingLog& log_;
  std::shared_ptr<const Device> device_;
  std::uint64_t samples_ = 0;
  FieldStatistics statistics_;
  EnergyMeter energy_;
  ProcessLedger ledger_;
  HealthDetector health_;
  LeakDetector leaks_;
  OomDetector oom_;
  StarvationDetector starvation_;
  ThrottleDetector throttling_;
  SpikeDetector spikes_;
  IdleDetector idle_;
  ActiveLoad occupied_;
  ActiveLoad with_command_;
};

Summarizer::Summarizer() = default;
Summarizer::~Summarizer() = default;

void Summarizer::add(const Frame& frame) {
  const SamplePosition& now = timeline_.advance(frame);
  if (frame.elapsed) {
    if (!first_elapsed_) first_elapsed_ = frame.elapsed;
    summary_.duration = *frame.elapsed - *first_elapsed_;
  }
  if (frame.time) {
    summary_.earliest = std::min(summary_.earliest.value_or(*frame.time), *frame.time);
    summary_.latest = std::max(summary_.latest.value_or(*frame.time), *frame.time);
  }
  phases_.advance(frame);
  summary_.host.memory_mib.add(frame.host.metrics.number(Field::memory_used_mib));
  summary_.host.utilization_percent.add(frame.host.metrics.number(Field::utilization_percent));
  for (const DeviceSample& sample : frame.gpus) {
    const auto index = static_cast<std::size_t>(sample.index());
    if (index >= gpus_.size()) gpus_.resize(index + 1);
    if (!gpus_[index]) gpus_[index] = std::make_unique<GpuAnalysis>(sample.index(), findings_);
    gpus_[index]->add(now, sample, frame.host, phases_);
  }
}

std::vector<Finding> Summarizer::urgent_leaks(const RunStart& start) const {
  const bool recognised = saw_command();
  std::vector<Finding> leaks;
  for (const auto& gpu : gpus_) {
    if (!gpu || !gpu->is_reported(start)) continue;
    std::ranges::move(gpu->leaks().present_leaks(gpu->command_use(start, recognised)), std::back_inserter(leaks));
  }
  std::erase_if(leaks, [](const Finding& leak) { return leak.severity != Severity::critical; });
  return leaks;
}

Summary Summarizer::finish(const RunStart& start, const RunEnd& end) {
  summary_.start = start;
  summary_.end = end;
  summary_.samples = timeline_.samples();
  summary_.phases = phases_.finish(end);

  const bool recognised = saw_command();
  std::vector<EngagedGpu> engaged;
  summary_.gpus.reserve(gpus_.size());  // `engaged` points into it
  for (const auto& gpu : gpus_) {
    if (!gpu || !gpu->is_reported(start)) continue;
    summary_.gpus.push_back(gpu->finish(gpu->command_use(start, recognised), end));
    engaged.push_back({&summary_.gpus.back(), gpu->engagement()});
  }
  for (Finding& finding : find_imbalance(engaged)) findings_.add(std::move(finding));

  const auto covered = summary_.covered_gpus();
  summary_.findings = findings_.list([&](int index) {
    return std::ranges::any_of(covered, [&](const GpuSummary* gpu) { return gpu->device.index == index; });
  });
  return std::move(summary_);
}

bool Summarizer::saw_command() const {
  return std::ranges::any_of(gpus_, [](const auto& gpu) { return gpu && gpu->saw_command(); });
}

}  // namespace gpuvane
