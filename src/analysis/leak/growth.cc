#include "analysis/leak/growth.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/leak/levels.h"
#include "analysis/thresholds.h"

namespace gpuvane {
namespace {

using Slices = std::span<const Slice>;

// The least amounts of evidence on which growth is reported.
struct EvidenceThreshold {
  std::uint64_t job_readings;
  Duration job_time;
  std::uint64_t growth_readings;
  Duration growth_time;
  double share_of_job;  // how much of the job's time the growth covers
  double mib;
  double certainty;  // as in TrendLine
};

constexpr EvidenceThreshold kOrdinary{.job_readings = 30,
                                      .job_time = 4min,
                                      .growth_readings = 20,
                                      .growth_time = 1min,
                                      .share_of_job = 0.2,
                                      .mib = 64,
                                      .certainty = 8};
// A run of seconds is enough if it has many readings, and the growth is large and very regular.
constexpr EvidenceThreshold kOverwhelming{.job_readings = 80,
                                          .job_time = 8s,
                                          .growth_readings = 60,
                                          .growth_time = 6s,
                                          .share_of_job = 0,
                                          .mib = 128,
                                          .certainty = 20};
// The host's memory and a probe are read at their own pace, whatever the interval, so there time counts for more than
// readings.
constexpr EvidenceThreshold kOverwhelmingOnHost{.job_readings = 40,
                                                .job_time = 12s,
                                                .growth_readings = 30,
                                                .growth_time = 10s,
                                                .share_of_job = 0.5,
                                                .mib = 128,
                                                .certainty = 15};

std::span<const EvidenceThreshold> thresholds_for(MemoryPlace place) {
  static constexpr std::array kAll{kOrdinary, kOverwhelming, kOverwhelmingOnHost};
  return std::span(kAll).first(place == MemoryPlace::card ? 2 : 3);
}

// A stretch is usually reduced to this many levels.
constexpr std::size_t kParts = 10;

// Memory has calmed down when its noise has shrunk by this factor.
constexpr double kCalmerBy = 4;

struct Resolution {
  LevelMethod method;
  std::size_t parts;
};

// The last one has wider parts, because the floor of a sawtooth shows only if each part holds a whole tooth.
constexpr std::array<Resolution, 4> kResolutions{{{LevelMethod::typical, kParts},
                                                  {LevelMethod::typical_low, kParts},
                                                  {LevelMethod::floor, kParts},
                                                  {LevelMethod::floor, kParts / 2}}};

Duration length_of(Slices slices) { return slices.back().elapsed - slices.front().elapsed; }

double lowest(Slices slices) { return std::ranges::min_element(slices, {}, &Slice::low)->low; }

// The usual change from one reading to the next. Where a slice holds many readings, a quarter of its range stands in.
double noise_of(Slices slices) {
  std::vector<double> changes;
  for (std::size_t i = 1; i < slices.size(); ++i) {
    changes.push_back(std::max(std::abs(slices[i].low - slices[i - 1].low), (slices[i].high - slices[i].low) / 4));
  }
  return median(std::move(changes));
}

double usual_high(Slices slices) {
  std::vector<double> highs(slices.size());
  std::ranges::transform(slices, highs.begin(), &Slice::high);
  return median(std::move(highs));
}

// A job that is exiting gives its memory back over a few readings. This cuts off such a fall in its last tenth.
Slices without_exit(Slices job) {
  const std::size_t kept = job.size() - job.size() / 10;
  const double floor = lowest(job.first(kept).subspan(job.size() / 2));
  const auto fallen = std::ranges::find_if(job.subspan(kept), [&](const Slice& slice) { return slice.low < floor; });
  return {job.begin(), fallen};
}

// A leak that has filled the card can grow no further, so the time at the ceiling is cut off. It is not cut off if the
// job got there in its first quarter, since a job that fills the card at once and carries on is only caching.
Slices without_time_at_ceiling(Slices job, double ceiling_mib) {
  const double final_mib = levels_of(job, kParts, LevelMethod::typical).back().mib;
  if (final_mib < kNearlyFull * ceiling_mib) return job;
  // The slices below the ceiling are counted. A search for the first one at it would be misled by an early spike.
  const double below_mib = final_mib - 3 * noise_of(job.last(job.size() / kParts));
  const Slices rising =
      job.first(std::ranges::count_if(job, [&](const Slice& slice) { return slice.mean < below_mib; }));
  return rising.size() >= std::max(job.size() / 4, kParts) && rising.size() < job.size() * 9 / 10 ? rising : job;
}

// The hypothesis that a job's memory grew all through its last `size` slices.
class GrowthHypothesis {
 public:
  GrowthHypothesis(Slices job, std::uint64_t readings_per_slice, std::size_t size, Resolution resolution)
      : job_(job),
        readings_per_slice_(readings_per_slice),
        window_(job.last(size)),
        method_(resolution.method),
        levels_(levels_of(window_, resolution.parts, resolution.method)),
        line_(fit_line(levels_)),
        gain_mib_(levels_.back().mib - levels_.front().mib) {}

  bool meets(const EvidenceThreshold& threshold) const {
    return job_.size() * readings_per_slice_ >= threshold.job_readings && length_of(job_) >= threshold.job_time &&
           window_.size() * readings_per_slice_ >= threshold.growth_readings &&
           length_of(window_) >= threshold.growth_time && share_of_job() >= threshold.share_of_job &&
           gain_mib_ >= threshold.mib && line_.certainty >= threshold.certainty;
  }

  bool looks_like_leak() const {
    return is_more_than_two_steps() && has_not_stopped() && is_not_slowing() && is_never_given_back() &&
           is_new_growth() && is_not_logarithmic() && has_not_just_calmed_down() &&
           (method_ != LevelMethod::floor || has_teeth());
  }

  // Ranks the hypotheses. The longest stretch that fits its line well gives the truest rate.
  double merit() const { return std::min(line_.certainty, 100.0) * share_of_job() * std::sqrt(share_of_job()); }

  Growth growth(const MemoryTrace& trace) const {
    return {.span = trace.since(window_.front()),
            .mib_per_s = line_.mib_per_s,
            .from_mib = std::max(line_.at(to_seconds(window_.front().elapsed)), 0.0),
            .to_mib = line_.at(to_seconds(window_.back().elapsed))};
  }

 private:
  double share_of_job() const { return static_cast<double>(window_.size()) / static_cast<double>(job_.size()); }

  double mean_rise() const { return gain_mib_ / static_cast<double>(levels_.size() - 1); }

  // The two largest rises must not make up most of the gain.
  bool is_more_than_two_steps() const {
    std::vector<double> rises = rises_of(levels_);
    std::ranges::sort(rises, std::greater());
    return rises[0] + rises[1] <= (levels_.size() < kParts ? 0.7 : 0.6) * gain_mib_;
  }

  // A staircase pauses between its steps, so growth has stopped only if the final pause is longer than those.
  bool has_not_stopped() const {
    int pause = 0;
    int longest_pause = 0;
    bool has_risen = false;
    for (const double rise : rises_of(levels_)) {
      if (rise < mean_rise() / 3) {
        ++pause;
        continue;
      }
      if (has_risen) longest_pause = std::max(longest_pause, pause);
      has_risen = true;
      pause = 0;
    }
    return pause <= longest_pause;
  }

  bool is_not_slowing() const {
    const std::span levels(levels_);
    const std::size_t half = levels.size() / 2 + 1;
    return fit_line(levels.last(half)).mib_per_s >= 0.7 * fit_line(levels.first(half)).mib_per_s;
  }

  // A series of ever larger jobs also trends upwards, but between them memory comes back to the same floor.
  bool is_never_given_back() const {
    const std::size_t half = window_.size() / 2;
    const double slack = method_ == LevelMethod::floor ? 0 : std::min(2 * noise_of(window_), gain_mib_ / 2);
    return lowest(window_.last(half)) - lowest(window_.first(half)) >= gain_mib_ / 5 - slack;
  }

  // Growth late in the job must differ from what came before. Otherwise it may be only the last tooth of a sawtooth, or
  // the tail of a long warm-up.
  bool is_new_growth() const {
    const Slices before = job_.first(job_.size() - window_.size());
    const std::size_t parts = before.size() * levels_.size() / window_.size();
    if (parts < 2) return true;
    std::vector<MemoryLevel> earlier = levels_of(before, parts, method_);
    const double earlier_rise = median(rises_of(std::span(earlier).last(std::min(parts, kParts / 2))));
    const double rise = line_.mib_per_s * to_seconds(length_of(before)) / static_cast<double>(parts);
    if (share_of_job() < 2.0 / 3 && earlier_rise > std::min(rise, mean_rise()) / 2) return false;
    earlier.push_back(levels_.front());
    return deepest_fall(earlier) < gain_mib_ / 2;
  }

  // An allocator's cache grows ever more slowly but never quite levels off, and with noise a part of that curve looks
  // like a line. So the growth is rejected if the whole job fits a logarithm better.
  bool is_not_logarithmic() const {
    if (share_of_job() > 0.95) return true;  // the start of the curve is in view

    std::vector<MemoryLevel> levels = levels_of(job_.last(job_.size() * 7 / 8), kParts, LevelMethod::typical_low);
    const double as_line = fit_line(levels).certainty;
    for (MemoryLevel& level : levels) level.seconds = std::log1p(level.seconds - to_seconds(job_.front().elapsed));
    return fit_line(levels).certainty < std::max(as_line, line_.certainty / 2);
  }

  // A server that swaps models dips far below its usual level while it is busy. When the requests die down the dips
  // end, and that lifts the floor and the mean although memory goes no higher than it always did.
  bool has_not_just_calmed_down() const {
    const Slices early = job_.first(job_.size() / 2);
    const Slices late = window_.last(window_.size() / 5);
    return kCalmerBy * noise_of(late) >= noise_of(early) || usual_high(late) - usual_high(early) >= gain_mib_ / 2;
  }

  // A rising floor counts only if there is a sawtooth above it; otherwise the other resolutions would have found the
  // growth. Sampling catches each trough a little early or late, so the gain must also exceed the change between
  // readings.
  bool has_teeth() const {
    const Slices end = window_.last(window_.size() * 2 / levels_.size());
    float peak = 0;
    float fall = 0;
    for (const Slice& slice : end) {
      fall = std::max(fall, peak - slice.low);
      peak = std::max(peak, slice.low);
    }
    const double noise = noise_of(window_);
    return fall >= std::max(mean_rise() / 2, 3 * noise) &&
           gain_mib_ >= 1.5 * noise / static_cast<double>(readings_per_slice_);
  }

  Slices job_;
  std::uint64_t readings_per_slice_;
  Slices window_;
  LevelMethod method_;
  std::vector<MemoryLevel> levels_;
  TrendLine line_;
  double gain_mib_;
};

std::optional<GrowthHypothesis> best_hypothesis(Slices job, std::uint64_t readings_per_slice,
                                                std::span<const EvidenceThreshold> thresholds) {
  std::optional<GrowthHypothesis> best;
  for (std::size_t size = job.size(); size >= kParts; size = size * 11 / 12) {
    // Most jobs use a steady amount of memory, and this saves the work of fitting lines to them.
    const Slices window = job.last(size);
    if (std::ranges::max_element(window, {}, &Slice::high)->high - lowest(window) < kOrdinary.mib) break;
    for (const Resolution resolution : kResolutions) {
      GrowthHypothesis hypothesis(job, readings_per_slice, size, resolution);
      const bool has_evidence =
          std::ranges::any_of(thresholds, [&](const EvidenceThreshold& each) { return hypothesis.meets(each); });
      if (has_evidence && (!best || hypothesis.merit() > best->merit()) && hypothesis.looks_like_leak()) {
        best = std::move(hypothesis);
      }
    }
  }
  return best;
}

}  // namespace

bool is_long_enough_to_judge(const MemoryTrace& trace, MemoryPlace place) {
  const auto suits = [&](const EvidenceThreshold& threshold) {
    return trace.readings() >= threshold.job_readings && length_of(trace.slices()) >= threshold.job_time;
  };
  return std::ranges::any_of(thresholds_for(place), suits);
}

bool needs_longer_to_judge(const MemoryTrace& trace) {
  if (trace.readings() < kOverwhelming.job_readings || length_of(trace.slices()) >= kOrdinary.job_time) return false;
  EvidenceThreshold suggestive = kOverwhelming;
  suggestive.share_of_job = kOrdinary.share_of_job;
  suggestive.certainty = kOrdinary.certainty;
  return best_hypothesis(without_exit(trace.slices()), trace.readings_per_slice(), {&suggestive, 1}).has_value();
}

std::optional<Growth> find_growth(const MemoryTrace& trace, std::optional<double> ceiling_mib, MemoryPlace place) {
  if (!is_long_enough_to_judge(trace, place)) return std::nullopt;
  const Slices alive = without_exit(trace.slices());
  const Slices job = ceiling_mib ? without_time_at_ceiling(alive, *ceiling_mib) : alive;
  const auto best = best_hypothesis(job, trace.readings_per_slice(), thresholds_for(place));
  if (!best) return std::nullopt;

  Growth growth = best->growth(trace);
  const Slices end = alive.last(3);
  growth.latest_mib = std::max(growth.to_mib, median({end[0].high, end[1].high, end[2].high}));
  growth.filled_card = job.size() < alive.size();
  return growth;
}

}  // namespace gpuvane
