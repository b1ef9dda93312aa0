#include "analysis/stats/phases.h"

#include <algorithm>

#include "analysis/stats/process_totals.h"

namespace gpuvane {

PhaseTotals::PhaseTotals() : phases_{{.name = "(before the first mark)", .times = 1}} {}

void PhaseTotals::advance(const Frame& frame) {
  step_.clear();
  counted_until_.clear();
  if (!reached_) reached_ = frame.elapsed;
  for (const Mark& mark : frame.marks) begin(mark);
  if (frame.elapsed) spend_until(*frame.elapsed);
  ++phases_[current_].samples;
}

void PhaseTotals::add(const DeviceSample& sample, const EnergyStep& energy) {
  PhaseGpu& now = phases_[current_].gpus[sample.index()];
  now.usage.memory_mib.add(sample.metrics.number(Field::memory_used_mib));
  now.usage.utilization_percent.add(sample.metrics.number(Field::utilization_percent));
  if (has_number(sample.process_status)) add_use_by_command(now.by_command, sample.processes);
  if (step_.empty()) return;
  // Nearly every step lies within the present phase, and leaves nothing to share out.
  if (counted_until_.empty() && step_.size() == 1 && step_.front().phase == current_) return now.energy.add(energy, 1);
  if (counted_until_.empty()) return share_out(sample.index(), step_.front().start, step_.back().end, energy);
  add_counted(sample.index(), step_.back().end, energy.counted_j);
  share_out(sample.index(), step_.front().start, step_.back().end, {.integrated_j = energy.integrated_j});
}

void PhaseTotals::add_counted(int gpu, Duration until, double joules) {
  if (step_.empty()) return;
  Duration& from = counted_until_.try_emplace(gpu, step_.front().start).first->second;
  until = std::clamp(until, from, step_.back().end);
  // Two readings with one time can still differ, and get the shortest stretch that has a phase.
  share_out(gpu, std::min(from, until - Duration(1)), until, {.counted_j = joules});
  from = until;
}

void PhaseTotals::share_out(int gpu, Duration from, Duration until, const EnergyStep& energy) {
  // The counter is read a moment after a mark, so a measurement with this share in one phase counts as that phase's.
  constexpr double kWholeShare = 0.9;
  for (auto stretch = std::ranges::upper_bound(step_, from, {}, &Stretch::end);
       stretch != step_.end() && stretch->start < until; ++stretch) {
    const double share =
        to_seconds(std::min(stretch->end, until) - std::max(stretch->start, from)) / to_seconds(until - from);
    PhaseGpu& totals = phases_[stretch->phase].gpus[gpu];
    totals.energy.add(energy, share);
    if (share < kWholeShare) totals.shared_by_time.add(energy, share);
  }
}

void PhaseTotals::advance(const RunEnd& end) {
  step_.clear();
  counted_until_.clear();
  for (const Mark& mark : end.marks) begin(mark);
  if (end.elapsed) spend_until(*end.elapsed);
}

std::vector<Phase> PhaseTotals::finish() {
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
  phases_[current_].duration += elapsed - *reached_;
  step_.push_back({current_, *reached_, elapsed});
  reached_ = elapsed;
}

}  // namespace gpuvane
