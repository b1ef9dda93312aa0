#include "dropin/intel_gpu_top_json.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "model/engine_classes.h"
#include "text/json_writer.h"

namespace gpuvane {
namespace {

using NamedNumber = std::pair<std::string_view, std::optional<double>>;

void write_group(JsonWriter& json, std::string_view name, std::initializer_list<NamedNumber> items,
                 std::string_view unit) {
  if (std::ranges::none_of(items, [](const NamedNumber& item) { return item.second.has_value(); })) return;
  json.object(name, [&] {
    for (const auto& [key, number] : items) {
      if (number) json.fixed(key, *number);
    }
    json.string_or_null("unit", unit);
  });
}

// intel_gpu_top knows only local and system memory, so the driver's regions are added up under one of the two.
void write_client_memory(JsonWriter& json, const std::vector<MemoryRegion>& regions, bool is_local) {
  const auto is_of_kind = [&](const MemoryRegion& region) {
    const bool is_vram = region.name.starts_with("vram") || region.name.starts_with("local");
    return is_vram == is_local && !region.name.starts_with("stolen");
  };
  if (std::ranges::none_of(regions, is_of_kind)) return;
  json.object(is_local ? "local" : "system", [&] {
    for (const auto& [key, part] : {std::pair("total", &MemoryRegion::total),
                                    {"shared", &MemoryRegion::shared},
                                    {"resident", &MemoryRegion::resident},
                                    {"purgeable", &MemoryRegion::purgeable},
                                    {"active", &MemoryRegion::active}}) {
      std::optional<std::uint64_t> bytes;
      for (const MemoryRegion& region : regions) {
        if (is_of_kind(region) && region.*part) bytes = bytes.value_or(0) + *(region.*part);
      }
      if (bytes) json.string_or_null(key, std::to_string(*bytes));
    }
  });
}

// intel_gpu_top writes all numbers of a client (a process) as JSON strings.
void write_client(JsonWriter& json, const Process& process) {
  json.string_or_null("name", process.identity && !process.identity->name.empty() ? process.identity->name : "unknown");
  json.string_or_null("pid", std::to_string(process.pid));
  const ProcessBreakdown none;
  const ProcessBreakdown& breakdown = process.breakdown ? *process.breakdown : none;
  if (!breakdown.regions.empty()) {
    json.object("memory", [&] {
      for (const bool is_local : {false, true}) write_client_memory(json, breakdown.regions, is_local);
    });
  }
  json.object("engine-classes", [&] {
    for (const EngineClass& engines : kEngineClasses) {
      const auto used = std::ranges::find(breakdown.engines, engines.busy, &ProcessBreakdown::Engines::load);
      if (used == breakdown.engines.end()) continue;
      json.object(engines.title, [&] {
        json.string_or_null("busy", fmt::format("{:f}", used->busy_percent));
        json.string_or_null("unit", "%");
      });
    }
  });
}

// The text has no line end after it, since a comma may follow.
std::string format_intel_sample(const DeviceSample& gpu, Duration period) {
  const auto of = [&](Field field) { return gpu.metrics.number(field); };
  const auto awake = gpu.state == DeviceState::asleep ? 0 : of(Field::awake_percent);
  std::string out;
  JsonWriter json(out, JsonWriter::Layout::tabbed);
  json.object("", [&] {
    write_group(json, "period", {{"duration", to_seconds(period) * 1000}}, "ms");
    write_group(json, "frequency", {{"requested", of(Field::requested_clock_mhz)}, {"actual", of(Field::clock_mhz)}},
                "MHz");
    write_group(json, "interrupts", {{"count", of(Field::interrupts_per_s)}}, "irq/s");
    if (awake) write_group(json, "rc6", {{"value", 100 - *awake}}, "%");
    write_group(json, "power", {{"GPU", of(Field::power_w)}, {"Package", of(Field::package_power_w)}}, "W");
    write_group(json, "imc-bandwidth",
                {{"reads", of(Field::host_memory_read_mib_per_s)}, {"writes", of(Field::host_memory_write_mib_per_s)}},
                "MiB/s");
    json.object("engines", [&] {
      for (const EngineClass& engines : kEngineClasses) {
        write_group(json, engines.title,
                    {{"busy", of(engines.busy)}, {"sema", of(engines.sema)}, {"wait", of(engines.wait)}}, "%");
      }
    });
    if (!has_number(gpu.process_status)) return;
    json.object("clients", [&] {
      for (const Process& process : gpu.processes) {
        json.object(std::to_string(process.pid), [&] { write_client(json, process); });
      }
    });
  });
  out.pop_back();
  return out;
}

}  // namespace

FieldSet intel_gpu_top_fields() {
  FieldSet fields{Field::utilization_percent,
                  Field::requested_clock_mhz,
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

std::string IntelGpuTopArray::add(const DeviceSample& gpu, SteadyTime now) {
  return (size_++ == 0 ? "[\n\n" : ",\n") + format_intel_sample(gpu, now - std::exchange(last_sample_time_, now));
}

std::optional<std::string> explain_hidden_load(const DeviceSample& gpu) {
  const Status status = gpu.metrics[Field::utilization_percent].status();
  if (gpu.state != DeviceState::ok || status == Status::ok) return std::nullopt;
  return fmt::format("{}; `gpuvane doctor` says why", status == Status::partial
                                                          ? "the engines' load leaves out other users' processes"
                                                          : "the engines' load is unknown for now, and is left out");
}

}  // namespace gpuvane
