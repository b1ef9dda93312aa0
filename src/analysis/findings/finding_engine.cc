#include "analysis/findings/finding_engine.h"

#include <algorithm>
#include <cstddef>
#include <utility>

namespace gpuvane {
namespace {

// A leak in an instance is a leak on its card. Where the card's own memory cannot be read, as in a container, the
// verdicts of the instances stand in for it.
LeakVerdict verdict_with_instances(const GpuSummary& gpu) {
  const auto any_instance_has = [&](LeakVerdict verdict) {
    return std::ranges::any_of(gpu.instances, [&](const InstanceSummary& instance) {
      return instance.is_covered() && instance.leak_verdict == verdict;
    });
  };
  if (any_instance_has(LeakVerdict::leak)) return LeakVerdict::leak;
  if (gpu.leak_verdict != LeakVerdict::leak && any_instance_has(LeakVerdict::hidden)) return LeakVerdict::hidden;
  if (gpu.leak_verdict != LeakVerdict::unknown) return gpu.leak_verdict;
  if (any_instance_has(LeakVerdict::too_short)) return LeakVerdict::too_short;
  return any_instance_has(LeakVerdict::none) ? LeakVerdict::none : LeakVerdict::unknown;
}

}  // namespace

FindingEngine::DetectorSet::DetectorSet(const Scope& scope) : scope_(scope) {
  for (const FindingKindInfo& kind : finding_kinds()) {
    using enum FindingKindInfo::RunsOn;
    if (kind.runs_on == any || (kind.runs_on == card && !scope.instance))
      detectors_.push_back(std::get<DetectorFactory::card*>(kind.make_detector)(scope));
  }
}

void FindingEngine::DetectorSet::add(Observation&& seen, FindingLog& log) {
  seen.look_up_readings();
  latest_sample_ = seen.now.sample;
  std::vector<Finding> complete;
  for (const auto& detector : detectors_) detector->add(seen, complete);
  for (Finding& finding : complete) log.add(with_scope(std::move(finding)));
}

void FindingEngine::DetectorSet::report_present(std::uint64_t sample, const CommandUseOf& use_of,
                                                std::vector<Finding>& present) const {
  if (sample != latest_sample_) return;
  const std::optional<CommandUse> use = use_of ? use_of(scope_) : std::nullopt;
  std::vector<Finding> found;
  for (const auto& detector : detectors_) detector->report_present(use, found);
  for (Finding& finding : found) present.push_back(with_scope(std::move(finding)));
}

LeakVerdict FindingEngine::DetectorSet::finish(const FinishedRun& run, FindingLog& log) {
  Conclusions conclusions;
  for (const auto& detector : detectors_) detector->finish(run, conclusions);
  for (Finding& finding : conclusions.findings) log.add(with_scope(std::move(finding)));
  return conclusions.leak_verdict;
}

Finding FindingEngine::DetectorSet::with_scope(Finding finding) const {
  finding.gpu = scope_.gpu;
  finding.instance = scope_.instance;
  return finding;
}

FindingEngine::FindingEngine() {
  for (const FindingKindInfo& kind : finding_kinds()) {
    if (kind.runs_on == FindingKindInfo::RunsOn::job)
      job_detectors_.push_back(std::get<DetectorFactory::job*>(kind.make_detector)());
  }
}

void FindingEngine::add(const SamplePosition& now, const Frame& frame) {
  latest_sample_ = now.sample;
  for (const DeviceSample& sample : frame.gpus) {
    const auto index = static_cast<std::size_t>(sample.index());
    if (index >= cards_.size()) cards_.resize(index + 1);
    std::optional<CardDetectors>& card = cards_[index];
    if (!card) card = CardDetectors{DetectorSet(Scope{sample.index()})};

    card->whole.add({now, frame.host, sample, sample.metrics, sample.processes, frame.job.get(), frame.marks,
                     frame.gpus, frame.probe.get()},
                    log_);
    card->instances.update(
        sample, [](const Scope& scope) { return DetectorSet(scope); },
        [&](DetectorSet& detectors, const Instance& instance) {
          const std::vector<Process> processes = processes_in(sample, instance.gpu_instance);
          detectors.add({now, frame.host, sample, instance.metrics, processes, frame.job.get(), frame.marks, frame.gpus,
                         frame.probe.get()},
                        log_);
        });
  }
  std::vector<Finding> complete;
  for (const auto& detector : job_detectors_) detector->add(now, frame, complete);
  for (Finding& finding : complete) log_.add(std::move(finding));
}

std::vector<Finding> FindingEngine::present(const CommandUseOf& use_of) const {
  std::vector<Finding> present;
  for (const std::optional<CardDetectors>& card : cards_) {
    if (!card) continue;
    std::vector<Finding> found;
    card->whole.report_present(latest_sample_, use_of, found);
    for (const auto& instance : card->instances.entries()) instance.state.report_present(latest_sample_, use_of, found);
    for (const Finding& finding : found) {
      const auto is_repeated = [&](const Finding& other) { return repeats_instance_finding(finding, other); };
      const bool is_covered = !use_of || use_of(*finding.scope()) != CommandUse::unused;
      if (is_covered && std::ranges::none_of(found, is_repeated)) present.push_back(finding);
    }
  }
  for (const auto& detector : job_detectors_) detector->report_present(present);
  return present;
}

void FindingEngine::finish(Summary& summary) {
  for (GpuSummary& gpu : summary.gpus) finish_card(summary, gpu);
  const auto is_covered = [&](const Scope& scope) { return summary.covers(scope); };
  summary.findings = log_.list(is_covered);  // what the cards have shown may explain the job's end
  std::vector<Finding> complete;
  for (const auto& detector : job_detectors_) detector->finish(summary, complete);
  for (Finding& finding : complete) log_.add(std::move(finding));
  summary.findings = log_.list(is_covered);
}

void FindingEngine::finish_card(const Summary& summary, GpuSummary& gpu) {
  const auto run_with = [&](CommandUse use) {
    return FinishedRun{summary, gpu, summary.start.command.empty() ? std::nullopt : std::optional(use)};
  };
  CardDetectors& card = *cards_.at(gpu.device.index);
  gpu.leak_verdict = card.whole.finish(run_with(gpu.command_use), log_);
  for (auto& entry : card.instances.entries()) {
    const auto instance = std::ranges::find(gpu.instances, *entry.scope.instance, &InstanceSummary::identity);
    if (instance == gpu.instances.end()) continue;
    instance->leak_verdict = entry.state.finish(run_with(instance->command_use), log_);
  }
  gpu.leak_verdict = verdict_with_instances(gpu);
}

}  // namespace gpuvane
