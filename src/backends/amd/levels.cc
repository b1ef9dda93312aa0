#include "backends/amd/levels.h"

#include <algorithm>

#include "backends/kernel/sensors.h"
#include "base/units.h"

namespace gpuvane::amd {
namespace {

using kernel::Path;

enum class WhichLevel { current, highest };

// Returns the number that follows `marker` in a line such as "S: 500Mhz *" or "1: 16.0GT/s, x16 619Mhz". The lines are
// not always in ascending order.
Value read_level(const Path& file, WhichLevel wanted, std::string_view marker) {
  const auto text = file.read();
  if (!text) return Value::unknown(text.error());
  std::optional<double> found;
  for (const std::string_view line : split(*text, '\n')) {
    const std::size_t start = line.find(marker);
    if (start == std::string_view::npos || (wanted == WhichLevel::current && !trim(line).ends_with('*'))) continue;
    if (const auto level = parse_quantity(trim(line.substr(start + marker.size())))) {
      found = std::max(found.value_or(0), level->number);
    }
  }
  return found ? Value::known(*found) : Value::unknown(Status::no_data);
}

Value generation_of(Value gigatransfers) {
  constexpr std::array kSpeeds{2.5, 5.0, 8.0, 16.0, 32.0, 64.0};
  if (!gigatransfers.number()) return gigatransfers;
  const auto speed = std::ranges::find(kSpeeds, *gigatransfers.number());
  return speed != kSpeeds.end() ? Value::known(static_cast<double>(speed - kSpeeds.begin() + 1))
                                : Value::unknown(Status::no_data);
}

void add_clock_levels(Sources& sources, const Path& file, Field current, Field highest) {
  sources.add(current, file.shown(), [file] { return read_level(file, WhichLevel::current, ":"); });
  sources.add(highest, file.shown(), [file] { return read_level(file, WhichLevel::highest, ":"); });
}

void add_link(Sources& sources, const Path& device) {
  // Since Navi, the standard PCI files describe a link inside the card, so the firmware's list is preferred to them.
  const Path levels = device / "pp_dpm_pcie";
  const auto add = [&](WhichLevel level, std::string_view prefix, Field generation, Field lanes) {
    const Path speed = device / fmt::format("{}_link_speed", prefix);
    sources.add(generation, levels.shown(), [=] { return generation_of(read_level(levels, level, ":")); });
    sources.add(generation, speed.shown(), [=] { return generation_of(speed.number()); });
    sources.add(lanes, levels.shown(), [=] { return read_level(levels, level, ", x"); });
    kernel::add_file(sources, lanes, device / fmt::format("{}_link_width", prefix));
  };
  add(WhichLevel::current, "current", Field::pcie_generation, Field::pcie_lanes);
  add(WhichLevel::highest, "max", Field::pcie_max_generation, Field::pcie_max_lanes);
}

}  // namespace

void add_level_sources(const drm::Context& context, Sources& sources) {
  const Path& device = context.card.device;
  add_clock_levels(sources, device / "pp_dpm_sclk", Field::clock_mhz, Field::max_clock_mhz);
  add_clock_levels(sources, device / "pp_dpm_mclk", Field::memory_clock_mhz, Field::max_memory_clock_mhz);
  if (!context.is_integrated) add_link(sources, device);
}

}  // namespace gpuvane::amd
