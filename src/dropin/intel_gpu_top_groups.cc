#include "dropin/intel_gpu_top_groups.h"

#include <cctype>

#include <fmt/format.h>

#include "backends/drm/driver.h"
#include "model/engine_classes.h"

namespace gpuvane {
namespace {

enum class LoadCoverage { whole, partial, none };

// A partial load is a lower bound, and the formats cannot mark it as one. If it is 0 on every engine of a GPU that is
// awake, it says nothing at all.
LoadCoverage coverage_of(const DeviceSample& gpu) {
  std::optional<double> busiest;
  bool is_partial = false;
  for (const EngineClass& engines : kEngineClasses) {
    busiest = std::max(busiest, gpu.metrics.number(engines.busy));
    is_partial |= gpu.metrics[engines.busy].status() == Status::partial;
  }
  const bool may_be_working = gpu.metrics.number(Field::awake_percent).value_or(100) > drm::kIdlePercent;
  if (!busiest || (is_partial && busiest == 0 && may_be_working)) return LoadCoverage::none;
  return is_partial ? LoadCoverage::partial : LoadCoverage::whole;
}

Value rc6_percent(const DeviceSample& gpu) {
  if (gpu.state == DeviceState::asleep) return Value::known(100);
  const Value awake = gpu.metrics[Field::awake_percent];
  return awake.number() ? Value::known(100 - *awake.number()) : awake;
}

IntelGroup engine_group(const EngineClass& engines, const DeviceSample& gpu, std::string_view suffix) {
  std::string heading(engines.name);
  std::ranges::transform(heading, heading.begin(), [](unsigned char c) { return static_cast<char>(std::toupper(c)); });
  Value busy = gpu.metrics[engines.busy];
  if (busy.number() && coverage_of(gpu) == LoadCoverage::none) busy = Value();
  // A card that is powered down is not read, but it cannot be working.
  if (gpu.state == DeviceState::asleep) busy = Value::known(0);
  return {IntelGroup::Kind::engines,
          fmt::format("{}{}", engines.title, suffix),
          heading.append(suffix),
          "%",
          {{"busy", "%", 7, 2, busy},
           {"sema", "se", 3, 0, gpu.metrics[engines.sema]},
           {"wait", "wa", 3, 0, gpu.metrics[engines.wait]}}};
}

}  // namespace

FieldSet intel_gpu_top_fields() {
  FieldSet fields{Field::requested_clock_mhz,
                  Field::clock_mhz,
                  Field::interrupts_per_s,
                  Field::awake_percent,
                  Field::power_w,
                  Field::package_power_w,
                  Field::host_memory_read_mib_per_s,
                  Field::host_memory_write_mib_per_s};
  for (const EngineClass& engines : kEngineClasses)
    fields = fields | FieldSet{engines.busy, engines.sema, engines.wait};
  return fields;
}

std::vector<IntelGroup> intel_groups(const DeviceSample& gpu, bool numbers_engines) {
  using enum IntelGroup::Kind;
  const Metrics& metrics = gpu.metrics;
  // clang-format off
  std::vector<IntelGroup> groups{
      {basic, "frequency", "Freq MHz", "MHz", {{"requested", "req", 4, 0, metrics[Field::requested_clock_mhz]},
                                               {"actual", "act", 4, 0, metrics[Field::clock_mhz]}}},
      {basic, "interrupts", "IRQ", "irq/s", {{"count", "/s", 8, 0, metrics[Field::interrupts_per_s]}}},
      {basic, "rc6", "RC6", "%", {{"value", "%", 3, 0, rc6_percent(gpu)}}},
      {basic, "power", "Power W", "W", {{"GPU", "gpu", 5, 2, metrics[Field::power_w]},
                                        {"Package", "pkg", 5, 2, metrics[Field::package_power_w]}}},
      {memory_traffic, "imc-bandwidth", "IMC MiB/s", "MiB/s",
       {{"reads", "rd", 6, 0, metrics[Field::host_memory_read_mib_per_s]},
        {"writes", "wr", 6, 0, metrics[Field::host_memory_write_mib_per_s]}}}};
  // clang-format on
  for (const EngineClass& one : kEngineClasses) groups.push_back(engine_group(one, gpu, numbers_engines ? "/0" : ""));
  return groups;
}

std::optional<std::string> explain_hidden_load(const DeviceSample& gpu) {
  const LoadCoverage coverage = coverage_of(gpu);
  if (gpu.state != DeviceState::ok || coverage == LoadCoverage::whole) return std::nullopt;
  return fmt::format("{}; `gpuvane doctor` says why", coverage == LoadCoverage::partial
                                                          ? "the engines' load leaves out other users' processes"
                                                          : "the engines' load is unknown for now, and is left out");
}

}  // namespace gpuvane
