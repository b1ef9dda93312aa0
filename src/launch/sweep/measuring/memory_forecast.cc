#include "launch/sweep/measuring/memory_forecast.h"

#include <algorithm>
#include <cmath>

namespace gpuvane {
namespace {

// Keeps the cost of a forecast the same however many jobs have run.
constexpr std::size_t kMostRemembered = 256;

bool are_about_equal(double one_mib, double other_mib) {
  return std::max(one_mib, other_mib) <= reservation_for_peak(std::min(one_mib, other_mib));
}

}  // namespace

JobTraits JobTraits::of(const Plan& plan, JobNumber job) {
  JobTraits traits{job};
  for (const std::string_view value : plan.values_of(job)) traits.values.emplace_back(value);
  traits.values.emplace_back(plan.shell_line_of(job));
  return traits;
}

void MemoryForecast::add(JobTraits traits, double peak_mib) {
  effects_.resize(traits.values.size());
  for (const Finished& other : finished_) {
    std::vector<std::size_t> differing;
    for (std::size_t i = 0; i < effects_.size(); ++i) {
      if (traits.values[i] == other.traits.values[i]) continue;
      effects_[i] = std::max(effects_[i], Effect::unknown);
      differing.push_back(i);
    }
    if (differing.size() > 1) differing = differences(traits, other.traits);
    if (differing.size() != 1) continue;
    Effect& effect = effects_[differing.front()];
    effect = std::max(effect, are_about_equal(peak_mib, other.mib) ? Effect::no : Effect::yes);
  }
  finished_.push_back({std::move(traits), peak_mib});
  if (finished_.size() <= kMostRemembered) return;
  // The newest job can stand for one like it that was no larger.
  const Finished& newest = finished_.back();
  const auto twin = std::find_if(finished_.begin(), finished_.end() - 1, [&](const Finished& other) {
    return differences(newest.traits, other.traits).empty();
  });
  if (twin == finished_.end() - 1) return finished_.pop_front();
  finished_.erase(twin->mib <= newest.mib ? twin : finished_.end() - 1);
}

std::optional<double> MemoryForecast::peak_of(const JobTraits& traits, std::span<const MeasuredPeak> running) const {
  if (finished_.empty()) return std::nullopt;
  std::optional<double> peak;
  for (const Finished& other : finished_) {
    if (other.mib > peak && differences(traits, other.traits).empty()) peak = other.mib;
  }
  if (!peak) return guess_for_new_kind(traits, running);
  for (const MeasuredPeak& other : running) {
    if (other.mib > peak && differences(traits, *other.traits).empty()) peak = other.mib;
  }
  return peak;
}

// The largest of: the usual job, the nearest in the sweep's order, and any that shares a trait which may matter.
double MemoryForecast::guess_for_new_kind(const JobTraits& traits, std::span<const MeasuredPeak> running) const {
  std::vector<MeasuredPeak> known;
  known.reserve(finished_.size() + running.size());
  for (const Finished& other : finished_) known.push_back({&other.traits, other.mib});
  std::ranges::sort(known, {}, &MeasuredPeak::mib);
  double peak = known[known.size() / 2].mib;
  known.insert(known.end(), running.begin(), running.end());
  const auto distance = [&](const MeasuredPeak& other) {
    return std::max(traits.job, other.traits->job) - std::min(traits.job, other.traits->job);
  };
  peak = std::max(peak, std::ranges::min(std::span(known).first(finished_.size()), {}, distance).mib);
  peak = std::max(peak, std::ranges::min(known, {}, distance).mib);
  for (const MeasuredPeak& other : known) {
    if (other.mib > peak && shares_a_trait(traits, *other.traits)) peak = other.mib;
  }
  return peak;
}

// The traits that may matter, and in which the two differ.
std::vector<std::size_t> MemoryForecast::differences(const JobTraits& one, const JobTraits& other) const {
  std::vector<std::size_t> differing;
  for (std::size_t i = 0; i < effects_.size(); ++i) {
    if (effects_[i] != Effect::no && one.values[i] != other.values[i]) differing.push_back(i);
  }
  return differing;
}

bool MemoryForecast::shares_a_trait(const JobTraits& one, const JobTraits& other) const {
  for (std::size_t i = 0; i < effects_.size(); ++i) {
    if (one.values[i] != other.values[i] || effects_[i] == Effect::no) continue;
    // A value that no finished job has, because those that have it are still running, sets a job apart too.
    if (effects_[i] != Effect::none_seen || one.values[i] != finished_.front().traits.values[i]) return true;
  }
  return false;
}

double reservation_for_peak(double peak_mib) { return std::ceil(peak_mib + std::max(peak_mib / 10, 256.0)); }

}  // namespace gpuvane
