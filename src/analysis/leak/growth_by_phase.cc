#include "analysis/leak/growth_by_phase.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <utility>

namespace gpuvane {
namespace {

constexpr std::size_t kMostLayers = 128;
constexpr double kMainShare = 2.0 / 3;

}  // namespace

void PhaseCursor::advance(std::span<const Mark> marks) {
  skipped_one_ = false;
  if (marks.empty()) return;
  const std::string& latest = marks.back().name;
  skipped_one_ =
      std::ranges::any_of(marks, [&](const Mark& mark) { return mark.name != latest && mark.name != kBetweenPhases; });
  current_ = latest == kBetweenPhases ? "" : latest;
}

void GrowthByPhase::add(double mib, std::string_view phase) {
  double change = mib - std::exchange(height_mib_, mib);
  while (change < 0 && !layers_.empty()) {
    change += layers_.back().mib;
    if (change > 0) {
      layers_.back().mib = change;
      return;
    }
    layers_.pop_back();
  }
  if (change <= 0) return;
  if (layers_.empty() || layers_.back().phase != phase) {
    if (layers_.size() == kMostLayers) compact();
    layers_.push_back({std::string(phase), 0});
  }
  layers_.back().mib += change;
}

// Joins the layers of each phase in the lower half of the pile. If there are too many names for that to help, as when
// each epoch has its own, the later ones lose theirs.
void GrowthByPhase::compact() {
  const auto middle = layers_.begin() + kMostLayers / 2;
  std::vector<Layer> joined;
  for (const Layer& layer : std::span(layers_.begin(), middle)) {
    const auto same = std::ranges::find(joined, layer.phase, &Layer::phase);
    if (same != joined.end()) {
      same->mib += layer.mib;
    } else if (joined.size() < kMostLayers / 4) {
      joined.push_back(layer);
    } else {
      joined.back() = {"", joined.back().mib + layer.mib};
    }
  }
  joined.insert(joined.end(), middle, layers_.end());
  layers_ = std::move(joined);
}

std::optional<PhaseShare> GrowthByPhase::main_phase(double from_mib, double to_mib) const {
  std::map<std::string_view, double> taken;
  double bottom = 0;
  double sum = 0;
  for (const Layer& layer : layers_) {
    const double within = std::max(std::min(bottom + layer.mib, to_mib) - std::max(bottom, from_mib), 0.0);
    taken[layer.phase] += within;
    sum += within;
    bottom += layer.mib;
  }
  // Too little of the growth is left to tell by.
  if (sum <= (to_mib - from_mib) / 4) return std::nullopt;
  for (const auto& [phase, mib] : taken) {
    if (!phase.empty() && mib >= kMainShare * sum) return PhaseShare{std::string(phase), mib / sum};
  }
  return std::nullopt;
}

}  // namespace gpuvane
