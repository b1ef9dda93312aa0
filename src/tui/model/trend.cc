#include "tui/model/trend.h"

#include <algorithm>
#include <bit>

namespace gpuvane::tui {
namespace {

constexpr auto kRoundWidths =
    std::to_array<Duration>({1ms,  2ms,  5ms,   10ms, 20ms, 50ms, 100ms, 200ms, 500ms, 1s,  2s,   5s,  15s,
                             1min, 5min, 15min, 1h,   3h,   6h,   12h,   24h,   48h,   96h, 168h, 336h});

// A slot is stored as the upper 16 bits of a float, rounded. This NaN marks one of which nothing is known.
constexpr std::uint16_t kUnknownSlot = 0x7FFF;

std::uint16_t pack_slot(std::optional<double> value) {
  if (!value) return kUnknownSlot;
  return static_cast<std::uint16_t>((std::bit_cast<std::uint32_t>(static_cast<float>(*value)) + 0x8000) >> 16);
}

std::optional<double> unpack_slot(std::uint16_t bits) {
  return bits == kUnknownSlot ? std::nullopt : std::optional<double>(std::bit_cast<float>(std::uint32_t{bits} << 16));
}

}  // namespace

TimeScale::TimeScale(Duration period) {
  // A slot may be a third narrower than the period. A loop of `nvidia-smi; sleep 1` takes a little over a second, and
  // should still get slots of a second.
  const auto narrowest = std::lower_bound(kRoundWidths.begin(), kRoundWidths.end() - kZoomLevels, period * 2 / 3);
  std::copy_n(narrowest, kZoomLevels, widths_.begin());
}

void TimeScale::advance(const SamplePosition& now) {
  for (int zoom = 0; zoom < kZoomLevels; ++zoom) newest_[zoom] = now.nominal_elapsed() / widths_[zoom];
  is_after_gap_ = now.after_gap;
}

Trend::Trend(Keep keep) : keep_(keep), closed_(kZoomLevels * kSlots, kUnknownSlot) {}

void Trend::add(const TimeScale& time, std::optional<double> reading) {
  for (int zoom = 0; zoom < kZoomLevels; ++zoom) {
    OpenSlot& open = open_[zoom];
    const std::int64_t newest = time.newest_slot(zoom);
    if (open.number >= 0 && open.number != newest) {
      closed_[ring_index(zoom, open.number)] = pack_slot(value_of(open));
      // A slot that merely fell between two samples takes the new reading. Only a real gap is left blank.
      const std::uint16_t between = time.is_after_gap() ? kUnknownSlot : pack_slot(reading);
      for (auto slot = std::max(open.number + 1, newest - kSlots); slot < newest; ++slot)
        closed_[ring_index(zoom, slot)] = between;
    }
    if (open.number != newest) open = {.number = newest};
    if (!reading) continue;
    const auto value = static_cast<float>(*reading);
    open.total = keep_ == Keep::mean ? open.total + value : std::max(open.total, value);
    ++open.count;
  }
}

std::optional<double> Trend::at(int zoom, int age) const {
  const OpenSlot& open = open_.at(zoom);
  if (age == 0) return value_of(open);
  return age > kSlots || age > open.number ? std::nullopt : unpack_slot(closed_[ring_index(zoom, open.number - age)]);
}

std::optional<double> Trend::value_of(const OpenSlot& slot) const {
  if (slot.count == 0) return std::nullopt;
  return keep_ == Keep::mean ? slot.total / static_cast<float>(slot.count) : slot.total;
}

}  // namespace gpuvane::tui
