#include "analysis/summarizer.h"

#include <algorithm>

#include "analysis/stats/field_statistics.h"

namespace gpuvane {

// Accumulates the figures of one card and its instances, and works out whether the command used them.
class Summarizer::GpuTotals {
 public:
  void add(const SamplePosition& now, const DeviceSample& sample, PhaseTotals& phases) {
    if (device_ != sample.device) device_ = sample.device;
    ++samples_;
    if (sample.state == DeviceState::ok && !sample.error.empty()) {
      ++unread_samples_;
      unread_because_ = sample.error;
    }
    statistics_.add(sample.metrics);
    phases.add(sample, energy_.add(now, sample.metrics));
    processes_.add(now, sample);
    if (!sample.instances.empty()) add_instances(sample);
  }

  void add(const EnergyReading& reading, PhaseTotals& phases) {
    phases.add_counted(reading.gpu, reading.elapsed, energy_.add_counter({.elapsed = reading.elapsed}, reading.joules));
  }

  GpuSummary summarize(CommandUse use) const {
    GpuSummary summary{.device = *device_,
                       .samples = samples_,
                       .unread_samples = unread_samples_,
                       .unread_because = unread_because_,
                       .watched_codes = statistics_.watched_codes(),
                       .gauges = statistics_.gauges(),
                       .counter_growth = statistics_.counter_growth(),
                       .energy = energy_.total(),
                       .processes = processes_.processes(),
                       .forgotten_processes = processes_.forgotten(),
                       .command_use = use,
                       .by_command = processes_.command(),
                       .by_others = processes_.others(),
                       .unlisted = processes_.unlisted(),
                       .command_seen = processes_.command_seen()};
    for (const auto& [scope, totals] : instances_.entries()) {
      GaugeSummaries gauges = totals.statistics.gauges();
      // A recording stores a field that was not sampled as `no_data`, and must give the summary that the live run gave.
      std::erase_if(gauges, [](const auto& gauge) { return gauge.second.note == Status::no_data; });
      summary.instances.push_back({*scope.instance, std::move(gauges), use_of_instance(*scope.instance, use)});
    }
    return summary;
  }

  bool saw_command() const { return processes_.saw_command(); }

  // Gives nothing if no command is monitored. The command may be hidden among processes that cannot be identified. But
  // once it has been recognised on any GPU, the driver's pids are known to be valid here, and that is ruled out.
  std::optional<CommandUse> command_use(const RunStart& start, bool recognised_anywhere) const {
    if (start.command.empty()) return std::nullopt;
    if (saw_command()) return CommandUse::used;
    const bool could_hide =
        was_probed || processes_.may_have_missed_job() || (processes_.saw_unidentified_use() && !recognised_anywhere);
    return could_hide ? CommandUse::unknown : CommandUse::unused;
  }

  // An instance is known to be unused only if the command was seen in another one, or is known not to be on the card.
  CommandUse use_of_instance(const InstanceRef& instance, CommandUse use_of_card) const {
    bool ran_in_another = false;
    for (const auto& [scope, totals] : instances_.entries()) {
      if (totals.saw_command && *scope.instance == instance) return CommandUse::used;
      ran_in_another |= totals.saw_command;
    }
    return ran_in_another || use_of_card == CommandUse::unused ? CommandUse::unused : CommandUse::unknown;
  }

  bool is_reported(const RunStart& start) const {
    return start.expected_gpus.empty() || std::ranges::count(start.expected_gpus, device_->index) > 0 ||
           saw_command() || was_probed;
  }

  bool was_probed = false;  // a probe in the job reported memory on this card, whatever the driver lists

 private:
  struct InstanceTotals {
    FieldStatistics statistics;
    bool saw_command = false;
  };

  void add_instances(const DeviceSample& sample) {
    instances_.update(
        sample, [](const Scope& /*scope*/) { return InstanceTotals(); },
        [&](InstanceTotals& totals, const Instance& instance) {
          totals.statistics.add(instance.metrics);
          if (totals.saw_command || !saw_command()) return;
          totals.saw_command =
              std::ranges::any_of(processes_in(sample, instance.gpu_instance), is_of_command, &Process::identity);
        });
  }

  std::shared_ptr<const Device> device_;
  std::uint64_t samples_ = 0;
  std::uint64_t unread_samples_ = 0;
  std::string unread_because_;
  FieldStatistics statistics_;
  EnergyMeter energy_;
  ProcessTotals processes_;
  PerInstance<InstanceTotals> instances_;
};

Summarizer::Summarizer() = default;
Summarizer::~Summarizer() = default;

void Summarizer::add(const Frame& frame) {
  const SamplePosition before = timeline_.now();
  const SamplePosition& now = timeline_.advance(frame);
  if (now.after_gap) summary_.gaps.add({before, now});
  if (frame.elapsed) {
    if (!first_elapsed_) first_elapsed_ = frame.elapsed;
    const Duration reached = *frame.elapsed - *first_elapsed_;
    summary_.longest_step = std::max(summary_.longest_step, reached - summary_.duration.value_or(0s));
    summary_.duration = reached;
  }
  if (frame.time) {
    summary_.earliest = std::min(summary_.earliest.value_or(*frame.time), *frame.time);
    summary_.latest = std::max(summary_.latest.value_or(*frame.time), *frame.time);
  }
  phases_.advance(frame);
  add_energy_readings(frame.energy_readings);
  summary_.host.memory_mib.add(frame.host.metrics.number(Field::memory_used_mib));
  summary_.host.utilization_percent.add(frame.host.metrics.number(Field::utilization_percent));
  for (const DeviceSample& sample : frame.gpus) {
    const auto index = static_cast<std::size_t>(sample.index());
    if (index >= gpus_.size()) gpus_.resize(index + 1);
    if (!gpus_[index]) gpus_[index] = std::make_unique<GpuTotals>();
    gpus_[index]->add(now, sample, phases_);
  }
  if (frame.job) job_.add(now, *frame.job);
  if (frame.probe) {
    probe_.add(*frame.probe, &frame);
    for (const DeviceSample& sample : frame.gpus) gpus_[sample.index()]->was_probed = probe_.saw_card(sample.index());
  }
  findings_.add(now, frame);
}

std::vector<Finding> Summarizer::present_findings(const RunStart& start) const {
  const bool recognised = saw_command();
  return findings_.present([&](const Scope& scope) -> std::optional<CommandUse> {
    const GpuTotals& gpu = *gpus_.at(scope.gpu);
    if (!gpu.is_reported(start)) return CommandUse::unused;
    const std::optional<CommandUse> use = gpu.command_use(start, recognised);
    return use && scope.instance ? std::optional(gpu.use_of_instance(*scope.instance, *use)) : use;
  });
}

Summary Summarizer::finish(const RunStart& start, const RunEnd& end) {
  summary_.start = start;
  summary_.end = end;
  summary_.samples = timeline_.samples();
  phases_.advance(end);
  add_energy_readings(end.energy_readings);
  summary_.phases = phases_.finish();
  summary_.job = job_.finish(end.job);
  if (end.job.probe) probe_.add(*end.job.probe, nullptr);
  summary_.probe = probe_.finish();
  for (int index = 0; index < std::ssize(gpus_); ++index) {
    if (gpus_[index]) gpus_[index]->was_probed = probe_.saw_card(index);
  }

  const bool recognised = saw_command();
  for (const auto& gpu : gpus_) {
    if (!gpu || !gpu->is_reported(start)) continue;
    summary_.gpus.push_back(gpu->summarize(gpu->command_use(start, recognised).value_or(CommandUse::unknown)));
  }
  findings_.finish(summary_);
  return std::move(summary_);
}

void Summarizer::add_energy_readings(const std::vector<EnergyReading>& readings) {
  for (const EnergyReading& reading : readings) {
    if (reading.gpu < std::ssize(gpus_) && gpus_[reading.gpu]) gpus_[reading.gpu]->add(reading, phases_);
  }
}

bool Summarizer::saw_command() const {
  return std::ranges::any_of(gpus_, [](const auto& gpu) { return gpu && gpu->saw_command(); });
}

}  // namespace gpuvane
