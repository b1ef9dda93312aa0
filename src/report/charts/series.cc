#include "report/charts/series.h"

#include <cmath>
#include <utility>

namespace gpuvane::charts {

void TimeAxis::add(double position, const SamplePosition& now) {
  if (slots_.empty() || !share_a_slot(slots_.back().first, position)) {
    slots_.push_back({.first = position, .last = position, .time = now.time, .after_gap = now.after_gap});
    return;
  }
  slots_.back().last = position;
  ++slots_.back().samples;
}

Grouping TimeAxis::coarsen(std::size_t most) {
  Grouping grouping(slots_.size());
  for (; slots_.size() > 1; width_ *= 2) {
    for (std::size_t i = 1; i < slots_.size(); ++i) {
      grouping[i] = grouping[i - 1] + (share_a_slot(slots_[i - 1].first, slots_[i].first) ? 0 : 1);
    }
    if (grouping.back() < most) break;
  }

  std::vector<Slot> merged;
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    if (grouping[i] == merged.size()) {
      merged.push_back(slots_[i]);
    } else {
      merged.back().last = slots_[i].last;
      merged.back().samples += slots_[i].samples;
    }
  }
  slots_ = std::move(merged);
  return grouping;
}

bool TimeAxis::share_a_slot(double earlier, double later) const {
  return std::floor(earlier / width_) == std::floor(later / width_);
}

void Series::regroup(const Grouping& grouping) {
  Series merged;
  for (std::size_t i = 0; i < buckets_.size(); ++i) merged.add(grouping[first_slot_ + i], buckets_[i]);
  *this = std::move(merged);
}

Bucket Series::at(std::size_t slot) const {
  return slot >= first_slot_ && slot - first_slot_ < buckets_.size() ? buckets_[slot - first_slot_] : Bucket();
}

Bucket Series::whole() const {
  Bucket all;
  for (const Bucket& bucket : buckets_) all.merge(bucket);
  return all;
}

}  // namespace gpuvane::charts
