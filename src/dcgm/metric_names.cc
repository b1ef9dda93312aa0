#include "dcgm/metric_names.h"

#include <algorithm>
#include <array>
#include <functional>
#include <map>

#include <fmt/format.h>

#include "base/text.h"
#include "base/units.h"

namespace gpuvane::dcgm {
namespace {

constexpr std::string_view kFieldPrefix = "DCGM_FI_";

struct BaseUnitName {
  int id;
  std::string_view name;
  double factor;
};

// The fields whose unit changed in 4.9. DCGM 4.6 already had the name DEV_GPU_UTIL_RATIO, but still for a percentage.
constexpr auto kBaseUnitNames = std::to_array<BaseUnitName>({
    {90, "DEV_BAR1_CAPACITY_BYTES", kBytesPerMib},
    {92, "DEV_BAR1_USED_BYTES", kBytesPerMib},
    {100, "DEV_SM_CLOCK_HERTZ", 1e6},
    {101, "DEV_MEMORY_CLOCK_HERTZ", 1e6},
    {102, "DEV_VIDEO_CLOCK_HERTZ", 1e6},
    {113, "DEV_SM_MAX_CLOCK_HERTZ", 1e6},
    {114, "DEV_MEMORY_MAX_CLOCK_HERTZ", 1e6},
    {156, "DEV_GPU_ENERGY_JOULES_TOTAL", 1e-3},
    {191, "DEV_FAN_SPEED_RATIO", 1e-2},
    {203, "DEV_GPU_UTIL_RATIO", 1e-2},
    {204, "DEV_MEMORY_UTIL_RATIO", 1e-2},
    {206, "DEV_ENC_UTIL_RATIO", 1e-2},
    {207, "DEV_DEC_UTIL_RATIO", 1e-2},
    {240, "DEV_GPU_POWER_THROTTLE_SECONDS_TOTAL", 1e-9},
    {241, "DEV_GPU_THERMAL_THROTTLE_SECONDS_TOTAL", 1e-9},
    {242, "DEV_GPU_SYNC_BOOST_THROTTLE_SECONDS_TOTAL", 1e-9},
    {243, "DEV_GPU_LIMIT_THROTTLE_SECONDS_TOTAL", 1e-9},
    {244, "DEV_GPU_LOW_UTIL_THROTTLE_SECONDS_TOTAL", 1e-9},
    {245, "DEV_GPU_RELIABILITY_THROTTLE_SECONDS_TOTAL", 1e-9},
    {250, "DEV_FB_CAPACITY_BYTES", kBytesPerMib},
    {251, "DEV_FB_FREE_BYTES", kBytesPerMib},
    {252, "DEV_FB_USED_BYTES", kBytesPerMib},
    {253, "DEV_FB_RESERVED_BYTES", kBytesPerMib},
    {449, "DEV_NVLINK_THROUGHPUT_BYTES_PER_SECOND", 1000 * 1024},  // the field's "MB" is 1000 KiB
});

// The profiling fields and NVLink's throughput have other tags today than they had then.
std::string name_in_1_x(const FieldMeta& field) {
  if (is_profiling(field.id)) return lower_case(fmt::format("{}{}", kFieldPrefix, field.name));
  return fmt::format("dcgm_{}",
                     field.name == "DEV_NVLINK_BANDWIDTH_TOTAL" ? "nvlink_bandwidth_total" : lower_case(field.tag));
}

std::map<std::string, ExportedField, std::less<>> index_by_name() {
  std::map<std::string, ExportedField, std::less<>> index;
  for (const BaseUnitName& row : kBaseUnitNames)
    index.try_emplace(fmt::format("{}{}", kFieldPrefix, row.name), ExportedField{find_meta(row.id), row.factor});
  for (const FieldMeta& field : kFields) {
    for (const std::string& name : exported_names(field)) index.try_emplace(name, ExportedField{&field});
  }
  return index;
}

}  // namespace

std::optional<ExportedField> find_exported(std::string_view metric_name) {
  static const auto index = index_by_name();
  const auto found = index.find(metric_name);
  return found == index.end() ? std::nullopt : std::optional(found->second);
}

std::string name_since_4_9(const FieldMeta& field) {
  const auto rescaled = std::ranges::find(kBaseUnitNames, field.id, &BaseUnitName::id);
  const std::string_view renamed = field.newer_name.empty() ? field.name : field.newer_name;
  return fmt::format("{}{}", kFieldPrefix, rescaled != kBaseUnitNames.end() ? rescaled->name : renamed);
}

std::vector<std::string> exported_names(const FieldMeta& field) {
  std::vector names{name_in_1_x(field), fmt::format("{}{}", kFieldPrefix, field.name), name_since_4_9(field)};
  if (!field.newer_name.empty()) names.push_back(fmt::format("{}{}", kFieldPrefix, field.newer_name));
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

}  // namespace gpuvane::dcgm
