#include "importers/runs/file_joiner.h"

#include <algorithm>
#include <span>
#include <utility>

#include "model/stored_limits.h"

namespace gpuvane {

void FileJoiner::add(const Frame& frame) {
  const bool starts_file = !std::exchange(is_within_file_, true);
  if (starts_file && last_elapsed_) {
    const Duration between = time_before(frame);
    went_back_ = between < 0s;
    offset_ = *last_elapsed_ + std::max<Duration>(between, 0s);
  }
  const Duration elapsed = std::min(offset_ + frame.elapsed.value_or(0s), kLongestRun);
  if (!starts_file && frame.elapsed) recent_steps_[steps_++ % recent_steps_.size()] = elapsed - *last_elapsed_;
  last_elapsed_ = elapsed;
  last_time_ = frame.time;
  if (offset_ == 0s) return sink_.add(frame);

  shifted_ = frame;
  shifted_.elapsed = elapsed;
  for (Mark& mark : shifted_.marks) mark.elapsed = std::min(offset_ + mark.elapsed, kLongestRun);
  for (EnergyReading& reading : shifted_.energy_readings)
    reading.elapsed = std::min(offset_ + reading.elapsed, kLongestRun);
  sink_.add(shifted_);
}

bool FileJoiner::end_file() { return std::exchange(is_within_file_, false); }

Duration FileJoiner::time_before(const Frame& first_of_file) const {
  if (first_of_file.time && last_time_) return *first_of_file.time - *last_time_;
  return first_of_file.elapsed ? usual_step() : 0s;
}

// The median, so that a pause near the end of a file is not taken for its interval.
Duration FileJoiner::usual_step() const {
  if (steps_ == 0) return interval_.value_or(0s);
  auto steps = recent_steps_;
  const auto known = std::span(steps).first(std::min(steps_, steps.size()));
  const auto middle = known.begin() + (std::ssize(known) - 1) / 2;
  std::ranges::nth_element(known, middle);
  return *middle;
}

}  // namespace gpuvane
