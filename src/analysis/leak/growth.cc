#include "analysis/leak/growth.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/leak/levels.h"
#include "analysis/thresholds.h"

namespace gpuvane {
namespace {

using Slices = std::span<const Slice>;

// What it takes to be believed.
struct Standard {
  std::uint64_t job_readings;
  Duration job_time;
  std::uint64_t growth_readings;
  Duration growth_time;
  double share_of_job;
  double mib;
  double certainty;
};

constexpr Standard kOrdinary{30, 4min, 20, 1min, 0.2, 64, 8};
constexpr Standard kOverwhelming{80, 8s, 60, 6s, 0, 128, 20};

constexpr std::size_t kParts = 10;

struct Resolution {
  View view;
  std::size_t parts;
};

// To show a sawtooth's floor, each part must hold a whole tooth.
constexpr std::array<Resolution, 4> kLenses{
    {{View::typical, kParts}, {View::typical_low, kParts}, {View::floor, kParts}, {View::floor, kParts / 2}}};

Duration length_of(Slices slices) { return slices.back().elapsed - slices.front().elapsed; }

double lowest(Slices slices) { return std::ranges::min_element(slices, {}, &Slice::low)->low; }

// The usual change from one reading to the next, or with wide slices, about the deviation within one.
double noise_of(Slices slices) {
  std::vector<double> changes;
  for (std::size_t i = 1; i < slices.size(); ++i) {
    changes.push_back(std::max(std::abs(slices[i].low - slices[i - 1].low), (slices[i].high - slices[i].low) / 4));
  }
  return median(std::move(changes));
}

// A job that is exiting gives its memory back over a few readings.
Slices without_exit(Slices job) {
  const std::size_t kept = job.size() - job.size() / 10;
  const double floor = lowest(job.first(kept).subspan(job.size() / 2));
  const auto fallen = std::ranges::find_if(job.subspan(kept), [&](const Slice& slice) { return slice.low < floor; });
  return {job.begin(), fallen};
}

// A leak that has filled the card can grow no further. A job that fills it at once and carries on is only caching.
Slices without_time_at_ceiling(Slices job, double ceiling_mib) {
  const double final_mib = levels_of(job, kParts, View::typical).back().mib;
  if (final_mib < kNearlyFull * ceiling_mib) return job;
  // Counting, unlike searching, is not misled by a spike that touches the ceiling early.
  const double below_mib = final_mib - 3 * noise_of(job.last(job.size() / kParts));
  const Slices rising =
      job.first(std::ranges::count_if(job, [&](const Slice& slice) { return slice.mean < below_mib; }));
  return rising.size() >= std::max(job.size() / 4, kParts) && rising.size() < job.size() * 9 / 10 ? rising : job;
}

// A claim that a job's memory grew all through its last `size` slices.
class Candidate {
 public:
  Candidate(Slices job, std::uint64_t readings_per_slice, std::size_t size, Resolution lens)
      : job_(job),
        readings_per_slice_(readings_per_slice),
        window_(job.last(size)),
        view_(lens.view),
        levels_(levels_of(window_, lens.parts, lens.view)),
        line_(fit_line(levels_)),
        gain_mib_(levels_.back().mib - levels_.front().mib) {}

  bool meets(const Standard& standard) const {
    return job_.size() * readings_per_slice_ >= standard.job_readings && length_of(job_) >= standard.job_time &&
           window_.size() * readings_per_slice_ >= standard.growth_readings &&
           length_of(window_) >= standard.growth_time && share_of_job() >= standard.share_of_job &&
           gain_mib_ >= standard.mib && line_.certainty >= standard.certainty;
  }

  bool looks_like_leak() const {
    return is_more_than_two_steps() && has_not_stopped() && is_not_slowing() && is_never_given_back() &&
           is_not_more_of_the_same() && is_not_logarithmic() && (view_ != View::floor || has_teeth());
  }

  // The longest stretch that fits its line well gives the truest rate.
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

  bool is_more_than_two_steps() const {
    std::vector<double> rises = rises_of(levels_);
    std::ranges::sort(rises, std::greater());
    return rises[0] + rises[1] <= (levels_.size() < kParts ? 0.7 : 0.6) * gain_mib_;
  }

  // A staircase pauses between its steps, so only a longer pause than those is an end.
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

  // Between ever larger jobs, memory comes back to the same floor.
  bool is_never_given_back() const {
    const std::size_t half = window_.size() / 2;
    const double slack = view_ == View::floor ? 0 : std::min(2 * noise_of(window_), gain_mib_ / 2);
    return lowest(window_.last(half)) - lowest(window_.first(half)) >= gain_mib_ / 5 - slack;
  }

  // Late growth may be only the last tooth of a sawtooth, or the tail of a long warm-up.
  bool is_not_more_of_the_same() const {
    const Slices before = job_.first(job_.size() - window_.size());
    const std::size_t parts = before.size() * levels_.size() / window_.size();
    if (parts < 2) return true;
    std::vector<Level> earlier = levels_of(before, parts, view_);
    const double earlier_rise = median(rises_of(std::span(earlier).last(std::min(parts, kParts / 2))));
    const double rise = line_.mib_per_s * to_seconds(length_of(before)) / static_cast<double>(parts);
    if (share_of_job() < 2.0 / 3 && earlier_rise > std::min(rise, mean_rise()) / 2) return false;
    earlier.push_back(levels_.front());
    return deepest_fall(earlier) < gain_mib_ / 2;
  }

  // A cache that sees ever fewer new sizes never quite levels off, and under noise a part of its curve passes for a
  // line.
  bool is_not_logarithmic() const {
    if (share_of_job() > 0.95) return true;  // the start of the curve is in view

    std::vector<Level> levels = levels_of(job_.last(job_.size() * 7 / 8), kParts, View::typical_low);
    const double as_line = fit_line(levels).certainty;
    for (Level& level : levels) level.seconds = std::log1p(level.seconds - to_seconds(job_.front().elapsed));
    return fit_line(levels).certainty < std::max(as_line, line_.certainty / 2);
  }

  // Without teeth, the finer views have seen all that there is. With them, sampling catches each trough a little early
  // or late, which can raise the floor by one reading's worth.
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
  View view_;
  std::vector<Level> levels_;
  Line line_;
  double gain_mib_;
};

std::optional<Candidate> best_candidate(Slices job, std::uint64_t readings_per_slice) {
  std::optional<Candidate> best;
  for (std::size_t size = job.size(); size >= kParts; size = size * 11 / 12) {
    // Most jobs are level, and most judging ends here.
    const Slices window = job.last(size);
    if (std::ranges::max_element(window, {}, &Slice::high)->high - lowest(window) < kOrdinary.mib) break;
    for (const Resolution lens : kLenses) {
      Candidate candidate(job, readings_per_slice, size, lens);
      const bool is_believed = candidate.meets(kOrdinary) || candidate.meets(kOverwhelming);
      if (is_believed && (!best || candidate.merit() > best->merit()) && candidate.looks_like_leak()) {
        best = std::move(candidate);
      }
    }
  }
  return best;
}

}  // namespace

bool is_long_enough_to_judge(const MemoryTrace& trace) {
  const auto suits = [&](const Standard& standard) {
    return trace.readings() >= standard.job_readings && length_of(trace.slices()) >= standard.job_time;
  };
  return suits(kOrdinary) || suits(kOverwhelming);
}

std::optional<Growth> find_growth(const MemoryTrace& trace, std::optional<double> ceiling_mib) {
  if (!is_long_enough_to_judge(trace)) return std::nullopt;
  const Slices alive = without_exit(trace.slices());
  const Slices job = ceiling_mib ? without_time_at_ceiling(alive, *ceiling_mib) : alive;
  const auto best = best_candidate(job, trace.readings_per_slice());
  if (!best) return std::nullopt;

  Growth growth = best->growth(trace);
  const Slices end = alive.last(3);
  growth.latest_mib = std::max(growth.to_mib, median({end[0].high, end[1].high, end[2].high}));
  growth.filled_card = job.size() < alive.size();
  return growth;
}

}  // namespace gpuvane
