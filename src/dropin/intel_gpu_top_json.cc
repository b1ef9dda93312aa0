#include "dropin/intel_gpu_top_json.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "model/engine_classes.h"
#include "text/json_writer.h"

namespace gpuvane {
namespace {

void write_group(JsonWriter& json, const IntelGroup& group) {
  if (!group.has_a_number()) return;
  json.object(group.key, [&] {
    for (const IntelItem& item : group.items) {
      if (const auto number = item.value.number()) json.fixed(item.key, *number);
    }
    json.string("unit", group.unit);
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
      if (bytes) json.string(key, std::to_string(*bytes));
    }
  });
}

// intel_gpu_top writes all numbers of a client (a process) as JSON strings.
void write_client(JsonWriter& json, const Process& process) {
  json.string("name", process.identity && !process.identity->name.empty() ? process.identity->name : "unknown");
  json.string("pid", std::to_string(process.pid));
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
        json.string("busy", fmt::format("{:f}", used->busy_percent));
        json.string("unit", "%");
      });
    }
  });
}

}  // namespace

std::string format_intel_json(std::span<const IntelGroup> groups, const DeviceSample& gpu, Duration period) {
  std::string out;
  JsonWriter json(out, JsonWriter::Layout::tabbed);
  const auto write_groups = [&](bool of_engines) {
    for (const IntelGroup& group : groups) {
      if ((group.kind == IntelGroup::Kind::engines) == of_engines) write_group(json, group);
    }
  };
  json.object("", [&] {
    json.object("period", [&] {
      json.fixed("duration", to_seconds(period) * 1000);
      json.string("unit", "ms");
    });
    write_groups(/*of_engines=*/false);
    json.object("engines", [&] { write_groups(/*of_engines=*/true); });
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

}  // namespace gpuvane
