#include "analysis/stats/phases.h"

#include <algorithm>

namespace gpuvane {

PhaseTotals::PhaseTotals() : phases_{{.name = "(before the first mark)", .times = 1}} {}

void PhaseTotals::advance(const Frame& frame) {
  step_.clear();
  step_length_ = 0s;
  if (!reached_) reached_ = frame.elapsed;
  for (const Mark& mark : frame.marks) begin(mark);
  if (frame.elapsed) spend_until(*frame.elapsed);
  ++phases_[current_].samples;
}

void PhaseTotals::add(const DeviceSample& sample, const EnergyStep& energy) {
  PhaseGpu& now = phases_[current_].gpus[sample.index()];
  now.usage.memory_mib.add(sample.metrics.number(Field::memory_used_mib));
  now.usage.utilization_percent.add(sample.metrics.number(Field::utilization_percent));
  for (const auto& [phase, time] : step_) {
    const double share = to_seconds(time) / to_seconds(step_length_);
    EnergyStep& sum = (phase == current_ ? now : phases_[phase].gpus[sample.index()]).energy;
    sum.counted_j += energy.counted_j * share;
    sum.integrated_j += energy.integrated_j * share;
  }
}

std::vector<Phase> PhaseTotals::finish(const RunEnd& end) {
  for (const Mark& mark : end.marks) begin(mark);
  if (end.elapsed) spend_until(*end.elapsed);
  if (phases_.size() == 1) return {};
  if (phases_.front().samples == 0) phases_.erase(phases_.begin());
  std::erase_if(phases_, [](const Phase& phase) { return phase.samples == 0 && phase.name == kBetweenPhases; });
  return std::move(phases_);
}

void PhaseTotals::begin(const Mark& mark) {
  spend_until(mark.elapsed);
  const auto position_of = [&](const std::string& name) {
    return static_cast<std::size_t>(std::ranges::find(phases_, name, &Phase::name) - phases_.begin());
  };
  const bool has_room = phases_.size() <= kMostPhases || position_of(mark.name) < phases_.size();
  const std::string name = has_room ? mark.name : "(further phases)";
  current_ = position_of(name);
  if (current_ == phases_.size()) phases_.push_back({.name = name});
  ++phases_[current_].times;
}

void PhaseTotals::spend_until(Duration elapsed) {
  if (!reached_ || elapsed <= *reached_) return;
  const Duration time = elapsed - *reached_;
  reached_ = elapsed;
  phases_[current_].duration += time;
  step_.emplace_back(current_, time);
  step_length_ += time;
}

}  // namespace gpuvane
