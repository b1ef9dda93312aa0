#pragma once

// The history of one number at several resolutions, in constant memory.

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/sample_position.h"

namespace gpuvane::tui {

inline constexpr int kZoomLevels = 7;

// Cuts time into slots, which are wider at each zoom level. Their edges are fixed, so that a chart scrolls without
// changing its shape.
class TimeScale {
 public:
  // The narrowest slot holds about one sample.
  explicit TimeScale(Duration period);

  void advance(const SamplePosition& now);

  Duration slot_width(int zoom) const { return widths_.at(zoom); }
  std::int64_t newest_slot(int zoom) const { return newest_.at(zoom); }
  bool is_after_gap() const { return is_after_gap_; }

 private:
  std::array<Duration, kZoomLevels> widths_{};
  std::array<std::int64_t, kZoomLevels> newest_{};
  bool is_after_gap_ = false;
};

class Trend {
 public:
  // What a slot keeps of its readings.
  enum class Keep { mean, highest };

  static constexpr int kSlots = 512;  // at each zoom level

  explicit Trend(Keep keep);

  // Call this for every sample, whether or not its reading is known.
  void add(const TimeScale& time, std::optional<double> reading);

  // `age` is 0 for the newest slot. Values keep 8 significant bits, which is more than a chart can show.
  std::optional<double> at(int zoom, int age) const;

 private:
  struct OpenSlot {
    std::int64_t number = -1;
    float total = 0;
    std::uint32_t count = 0;
  };

  std::optional<double> value_of(const OpenSlot& slot) const;
  static std::size_t ring_index(int zoom, std::int64_t slot) { return zoom * kSlots + slot % kSlots; }

  Keep keep_;
  std::array<OpenSlot, kZoomLevels> open_;
  std::vector<std::uint16_t> closed_;  // a ring for each level
};

}  // namespace gpuvane::tui
