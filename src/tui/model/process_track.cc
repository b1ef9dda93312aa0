#include "tui/model/process_track.h"

#include <algorithm>

#include "tui/model/commands.h"

namespace gpuvane::tui {
namespace {

constexpr Duration kGrowthWindow = 1min;
constexpr Duration kShortestGrowthWindow = 10s;
constexpr Duration kGrowthStep = 5s;

}  // namespace

ProcessTrack::ProcessTrack(int gpu, const SamplePosition& now, bool is_charted) : gpu_(gpu), seen_{now, now} {
  if (is_charted) charts_.emplace();
}

void ProcessTrack::add(const TimeScale& time, const SamplePosition& now, const Process& process) {
  if (process.identity && process.identity != latest_.identity)
    shared_command_ = without_rank(brief_command(*process.identity));
  latest_ = process;
  seen_.end = now;
  is_out_of_sight_ = false;
  const auto mib = process.metrics.number(Field::memory_used_mib);
  peak_mib_ = std::max(peak_mib_, mib);
  if (charts_) {
    charts_->utilization.add(time, process.metrics.number(Field::utilization_percent), 100);
    charts_->memory_mib.add(time, mib, std::nullopt);
  }

  if (!mib || now.after_gap) last_minute_.clear();
  if (!mib || !now.elapsed) return;
  while (last_minute_.size() > 1 && *now.elapsed - last_minute_[1].elapsed >= kGrowthWindow)
    last_minute_.erase(last_minute_.begin());
  if (last_minute_.empty() || *now.elapsed - last_minute_.back().elapsed >= kGrowthStep)
    last_minute_.push_back({*now.elapsed, *mib});
}

void ProcessTrack::lose_sight(const TimeScale& time, const SamplePosition& now) {
  Process unknown = latest_;
  unknown.metrics.set_unknown({Field::memory_used_mib, Field::utilization_percent}, Status::stale);
  add(time, now, unknown);
  is_out_of_sight_ = true;
}

std::optional<double> ProcessTrack::growth_mib_per_min() const {
  if (last_minute_.empty() || !seen_.end.elapsed) return std::nullopt;
  const Duration window = *seen_.end.elapsed - last_minute_.front().elapsed;
  if (window < kShortestGrowthWindow) return std::nullopt;
  return (*latest_.metrics.number(Field::memory_used_mib) - last_minute_.front().mib) * 60 / to_seconds(window);
}

}  // namespace gpuvane::tui
