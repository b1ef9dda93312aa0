#include "importers/intel/intel_sample.h"

#include <algorithm>

#include "base/text.h"
#include "importers/table/cell_value.h"
#include "model/engine_classes.h"

namespace gpuvane::importers {
namespace {

constexpr double kLongestPeriodMs = 1e10;

// Accepts "Video", "Video/1" and "VCS/1". Version 1.27 of the tool lists the compute engines as unknown.
const EngineClass* class_of_engine(std::string_view name) {
  if (!name.empty() && is_digit(name.back())) name = name.substr(0, name.rfind('/'));
  if (name == "[unknown]" || name == "UNKN") name = "Compute";
  const auto found = std::ranges::find_if(kEngineClasses, [&](const EngineClass& engines) {
    return name == engines.title || lower_case(name) == engines.name;
  });
  return found != kEngineClasses.end() ? &*found : nullptr;
}

std::optional<Field> field_of_item(std::string_view group, std::string_view item) {
  struct Item {
    std::string_view group;
    std::string_view name;
    Field field;
  };
  constexpr auto kItems = std::to_array<Item>({
      {"frequency", "requested", Field::requested_clock_mhz},
      {"frequency", "actual", Field::clock_mhz},
      {"interrupts", "count", Field::interrupts_per_s},
      {"rc6", "value", Field::awake_percent},
      {"power", "GPU", Field::power_w},
      {"power", "Package", Field::package_power_w},
      {"imc-bandwidth", "reads", Field::host_memory_read_mib_per_s},
      {"imc-bandwidth", "writes", Field::host_memory_write_mib_per_s},
  });
  for (const Item& known : kItems) {
    if (known.group == group && known.name == item) return known.field;
  }
  const EngineClass* const engines = class_of_engine(group);
  if (engines == nullptr) return std::nullopt;
  if (item == "busy") return engines->busy;
  if (item == "sema") return engines->sema;
  return item == "wait" ? std::optional(engines->wait) : std::nullopt;
}

}  // namespace

void IntelSample::add(std::string_view group, std::string_view item, double number) {
  if (group == "period" && item == "duration" && number >= 0 && number <= kLongestPeriodMs) {
    period_ = from_seconds(number / 1000);
  }
  const auto field = field_of_item(group, item);
  if (!field) return;
  if (!is_possible(*field, number)) {
    ++impossible_values_;
    return;
  }
  // A class's load is the mean of its engines'.
  const int count = ++counts_[position(*field)];
  // The tool gives the time asleep (RC6), where our field is the time awake.
  const double value = field == Field::awake_percent ? 100 - number : number;
  const double mean = sample_.metrics.number(*field).value_or(0);
  sample_.metrics.set(*field, Value::known(mean + (value - mean) / count));
}

int IntelSample::engine_count(std::string_view name) const {
  const EngineClass* const engines = class_of_engine(name);
  return engines != nullptr ? std::max(counts_[position(engines->busy)], 1) : 1;
}

DeviceSample IntelSample::finish() && {
  std::optional<double> busiest;
  for (const EngineClass& engines : kEngineClasses) busiest = std::max(busiest, sample_.metrics.number(engines.busy));
  Value utilization;
  if (const auto awake = sample_.metrics.number(Field::awake_percent))
    utilization = Value::known(*awake, Status::estimated);
  sample_.metrics.set(Field::utilization_percent, busiest ? Value::known(*busiest) : utilization);
  return std::move(sample_);
}

}  // namespace gpuvane::importers
