#include "backends/amd/gpu_metrics.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>

#include "model/throttle_reasons.h"

namespace gpuvane::amd {
namespace {

// The byte offset of each figure in some versions of the table, or 0 if they lack it. The version in the table's header
// selects the layout, because different layouts can have the same size.
struct TableLayout {
  int format;
  int first_content;
  int last_content;
  std::size_t temperature;
  std::size_t hotspot;
  std::size_t memory_temperature;
  std::size_t activity;
  std::size_t memory_activity;
  std::size_t video_activity;
  std::size_t power;
  std::size_t clock;
  std::size_t memory_clock;
  std::size_t fan;
  std::size_t throttle;
};

// clang-format off
constexpr auto kLayouts = std::to_array<TableLayout>({
  // version    temperatures   activities    power  clocks    fan  throttle
  {1, 0, 0,     16, 18, 20,    28, 30, 32,   34,    54,  58,  72,  0},
  {1, 1, 2,     4,  6,  8,     16, 18, 20,   22,    54,  58,  72,  0},
  {1, 3, 3,     4,  6,  8,     16, 18, 20,   22,    54,  58,  72,  112},
  {1, 4, 4,     4,  4,  6,     12, 14, 0,    10,    240, 280, 0,   0},
  {1, 5, 5,     4,  4,  6,     12, 14, 0,    10,    312, 352, 0,   0},
  {2, 0, 0,     16, 0,  0,     40, 0,  42,   44,    80,  84,  0,   0},
  {2, 1, 1,     4,  0,  0,     28, 0,  30,   40,    76,  80,  0,   0},
  {2, 2, 4,     4,  0,  0,     28, 0,  30,   40,    76,  80,  0,   120},
  {3, 0, 0,     4,  0,  0,     42, 0,  44,   112,   174, 186, 0,   0},
});
// clang-format on

// These are the PCI device ids of Van Gogh. Format 2 normally gives activity in hundredths of a percent. On Van Gogh,
// and in format 3, it is in hundredths or in whole percent depending on the firmware.
constexpr std::array kVanGogh{0x163FU, 0x1435U};

// Returns nothing for a value with all bits set, which means that the chip does not report it. The table is
// little-endian, as is every platform that gpuvane runs on.
template <typename Integer>
std::optional<Integer> integer_at(std::string_view table, std::size_t offset) {
  Integer value{};
  if (offset == 0 || offset + sizeof value > table.size()) return std::nullopt;
  std::memcpy(&value, table.data() + offset, sizeof value);
  return value == static_cast<Integer>(-1) ? std::nullopt : std::optional(value);
}

// The driver uses the same bits for all chips: 0 to 15 for power limits, 16 to 31 for current limits, 32 to 43 for
// temperature limits, and 44 to 47 for hardware heat alarms.
std::uint64_t throttle_reasons_in(std::uint64_t bits, std::optional<double> hotspot_c) {
  constexpr std::uint64_t kPowerAndCurrentBits = 0xffff'ffff;
  constexpr std::uint64_t kTemperatureBits = std::uint64_t{0xfff} << 32;
  constexpr std::uint64_t kHotspotBit = std::uint64_t{1} << 36;
  constexpr std::uint64_t kHeatAlarmBits = std::uint64_t{0xf} << 44;
  // Navi 3x firmware sets the bit for the hotspot's temperature even when the card is idle and cool.
  constexpr double kCoolHotspotC = 85;
  if (hotspot_c && *hotspot_c < kCoolHotspotC) bits &= ~kHotspotBit;
  return ((bits & kPowerAndCurrentBits) != 0 ? throttle::kPowerCap : 0) |
         ((bits & kTemperatureBits) != 0 ? throttle::kSoftwareThermal : 0) |
         ((bits & kHeatAlarmBits) != 0 ? throttle::kHardwareThermal : 0);
}

std::optional<double> watts_in(std::string_view table, const TableLayout& layout) {
  if (layout.format == 3) {
    const auto milliwatts = integer_at<std::uint32_t>(table, layout.power);
    return milliwatts ? std::optional(*milliwatts / 1e3) : std::nullopt;
  }
  // Format 2 gives milliwatts, except that some Renoir firmware gives watts. No processor runs on less than 0.2 W, so a
  // number below 200 must be in watts.
  const auto power = integer_at<std::uint16_t>(table, layout.power);
  if (!power) return std::nullopt;
  return layout.format == 2 && *power >= 200 ? *power / 1e3 : *power;
}

}  // namespace

Metrics parse_gpu_metrics(std::string_view table, unsigned device_id) {
  Metrics metrics;
  const auto layout = std::ranges::find_if(kLayouts, [&](const TableLayout& known) {
    return table.size() >= 4 && table[2] == known.format && table[3] >= known.first_content &&
           table[3] <= known.last_content;
  });
  if (layout == kLayouts.end()) return metrics;

  const auto set = [&](Field field, std::size_t offset, double per_unit = 1) {
    if (const auto raw = integer_at<std::uint16_t>(table, offset)) metrics.set(field, Value::known(*raw / per_unit));
  };
  const auto set_activity = [&](Field field, std::size_t offset) {
    const auto raw = integer_at<std::uint16_t>(table, offset);
    const bool may_be_percent = layout->format == 3 || std::ranges::count(kVanGogh, device_id) > 0;
    const bool in_hundredths = layout->format > 1 && (raw > 100 || !may_be_percent);
    if (raw <= (in_hundredths ? 10'000 : 100)) set(field, offset, in_hundredths ? 100 : 1);
  };
  set(Field::temperature_c, layout->temperature, is_table_of_an_apu(table) ? 100 : 1);
  set(Field::hotspot_temperature_c, layout->hotspot);
  set(Field::memory_temperature_c, layout->memory_temperature);
  // A card whose memory has no sensor says 0.
  if (metrics.number(Field::memory_temperature_c) == 0) {
    metrics.set(Field::memory_temperature_c, Value::unknown(Status::not_supported));
  }
  set_activity(Field::utilization_percent, layout->activity);
  set_activity(Field::memory_busy_percent, layout->memory_activity);
  set_activity(Field::video_percent, layout->video_activity);
  set(Field::clock_mhz, layout->clock);
  set(Field::memory_clock_mhz, layout->memory_clock);
  set(Field::fan_rpm, layout->fan);
  if (const auto watts = watts_in(table, *layout)) metrics.set(Field::power_w, Value::known(*watts));
  if (const auto bits = integer_at<std::uint64_t>(table, layout->throttle)) {
    const std::uint64_t reasons = throttle_reasons_in(*bits, metrics.number(Field::hotspot_temperature_c));
    metrics.set(Field::throttle_reasons, Value::known(static_cast<double>(reasons)));
  }
  return metrics;
}

bool is_table_of_an_apu(std::string_view table) { return table.size() >= 4 && (table[2] == 2 || table[2] == 3); }

}  // namespace gpuvane::amd
