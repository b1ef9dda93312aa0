#include "dcgm/series.h"

#include <algorithm>

namespace gpuvane::dcgm {

bool is_blank(const Reading& reading) {
  if (const auto* integer = std::get_if<std::int64_t>(&reading)) return *integer >= kIntegerBlank;
  if (const auto* real = std::get_if<double>(&reading)) return *real >= kRealBlank;
  if (const auto* text = std::get_if<Text>(&reading)) {
    return (*text)->starts_with("<<<") && (*text)->find(">>>") != std::string::npos;
  }
  return std::holds_alternative<NoData>(reading);
}

void Series::insert(Sample sample) {
  if (samples_.empty() || samples_.back().time < sample.time) return samples_.push_back(std::move(sample));
  auto position = std::ranges::lower_bound(samples_, sample.time, {}, &Sample::time);
  for (; position != samples_.end() && position->time == sample.time; ++position) sample.time += 1us;
  samples_.insert(position, std::move(sample));
}

void Series::prune(const Retention& retention, WallTime now) {
  const auto is_too_old = [&] { return retention.age > 0s && samples_.front().time < now - retention.age; };
  const auto is_too_long = [&] { return retention.samples > 0 && samples_.size() > retention.samples; };
  while (samples_.size() > 1 && (is_too_old() || is_too_long())) samples_.pop_front();
}

std::ranges::subrange<std::deque<Sample>::const_iterator> Series::between(WallTime after, WallTime until) const {
  const auto first = std::ranges::upper_bound(samples_, after, {}, &Sample::time);
  return {first, std::ranges::upper_bound(first, samples_.end(), until, {}, &Sample::time)};
}

}  // namespace gpuvane::dcgm
