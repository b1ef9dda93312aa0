#include "report/status/diagnosis.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "model/health.h"
#include "report/cells.h"
#include "report/status/frame_json.h"
#include "text/json_writer.h"
#include "text/paragraph.h"
#include "text/table.h"

namespace gpuvane {
namespace {

// One item that doctor reports on: a metric, or the list of processes.
struct Diagnosed {
  std::string_view name;
  std::optional<double> number;
  std::string cell;
  Status status;
  Provenance provenance;
};

std::string_view usual_reason(Status status) {
  switch (status) {
    case Status::not_supported:
      return "the driver does not report it for this device";
    case Status::no_permission:
      return "this user may not read it";
    case Status::no_data:
      return "the driver has no value at present";
    case Status::error:
      return "it failed to read this time";
    case Status::ok:
    case Status::partial:
    case Status::estimated:
    case Status::shared:
    case Status::stale:
      break;
  }
  return "";
}

// A field that the backend never looks for has no provenance, and so is left out.
std::vector<Diagnosed> diagnose(const DeviceSample& gpu) {
  std::vector<Diagnosed> items;
  for (const Provenance& provenance : gpu.provenance) {
    const auto count = static_cast<double>(gpu.processes.size());
    const Value list =
        has_number(gpu.process_status) ? Value::known(count, gpu.process_status) : Value::unknown(gpu.process_status);
    const Value value = provenance.field ? gpu.metrics[*provenance.field] : list;
    items.push_back({provenance.field ? info(*provenance.field).name : "processes", value.number(),
                     provenance.field ? field_cell(*provenance.field, value.number()) : with_unit(value.number(), ""),
                     value.status(), provenance});
    if (provenance.reason.empty()) items.back().provenance.reason = usual_reason(value.status());
  }
  return items;
}

std::string explain_state(const DeviceSample& gpu) {
  switch (gpu.state) {
    case DeviceState::ok:
      return "";
    case DeviceState::asleep:
      return "It is asleep, and gpuvane does not wake it. Run this again while a program uses it.";
    case DeviceState::unresponsive:
      return "It did not answer in time. The kernel log (dmesg) may say why.";
    case DeviceState::lost:
      break;
  }
  return fmt::format("It is lost: {}. The kernel log (dmesg) may say why.", gpu.error);
}

std::string explain_health(const Health& health) {
  if (health.fault) return fmt::format("Unhealthy: {}.", health.fault->describe());
  return health.state == HealthState::healthy
             ? "Healthy: the driver reports no hardware fault."
             : "Health unknown: the driver gives neither a recovery action nor a count of memory errors.";
}

// Metrics that are missing or inexact for the same reason are listed together. Those that the user can do something
// about come first.
std::string format_shortfalls(std::vector<Diagnosed> items, std::size_t width) {
  std::erase_if(items, [](const Diagnosed& item) { return item.provenance.reason.empty(); });
  std::ranges::stable_sort(items, {}, [](const Diagnosed& item) { return item.provenance.remedy.empty(); });
  std::string text;
  while (!items.empty()) {
    const Diagnosed first = items.front();
    std::vector<std::string_view> names;
    std::erase_if(items, [&](const Diagnosed& item) {
      const bool is_alike = (first.number ? item.status == first.status : !item.number) &&
                            item.provenance.reason == first.provenance.reason &&
                            item.provenance.remedy == first.provenance.remedy;
      if (is_alike) names.push_back(item.name);
      return is_alike;
    });
    text += '\n' + indented_paragraph(fmt::format("{}: {}", first.number ? status_name(first.status) : "missing",
                                                  fmt::join(names, ", ")),
                                      2, width);
    text += indented_paragraph("Why: " + first.provenance.reason, 4, width);
    if (!first.provenance.remedy.empty()) text += fmt::format("    To unlock: {}\n", first.provenance.remedy);
  }
  return text;
}

std::string format_device_diagnosis(const DeviceSample& gpu, std::size_t width) {
  const Device& device = *gpu.device;
  std::vector<std::string_view> facts{device.driver, device.driver_version, device.pci};
  std::erase(facts, "");
  std::string text = fmt::format("GPU {}: {} ({})\n", gpu.index(), device.name.empty() ? kUnknown : device.name,
                                 fmt::join(facts, ", "));
  if (gpu.state != DeviceState::ok) return text + indented_paragraph(explain_state(gpu), 2, width);
  text += indented_paragraph(explain_health(judge_health(gpu)), 2, width);

  const std::vector<Diagnosed> items = diagnose(gpu);
  Table table({{"METRIC"}, {"VALUE", Align::right}, {"SOURCE"}});
  for (const Diagnosed& item : items) {
    if (item.number) table.add({std::string(item.name), item.cell, printable(item.provenance.source)});
  }
  if (!table.empty()) text += fmt::format("  {}\n", fmt::join(table.lines(), "\n  "));
  return text + format_shortfalls(items, width);
}

}  // namespace

std::string format_diagnosis(const Frame& frame, std::span<const std::string> absent, std::size_t width) {
  std::vector<std::string> parts;
  parts.reserve(frame.gpus.size() + absent.size());
  for (const DeviceSample& gpu : frame.gpus) parts.push_back(format_device_diagnosis(gpu, width));
  for (const std::string& message : absent)
    parts.push_back("Not found:\n" + indented_paragraph(printable(message), 2, width));
  return fmt::to_string(fmt::join(parts, "\n"));
}

std::string format_diagnosis_json(const Frame& frame, std::span<const std::string> absent) {
  const auto write_item = [](JsonWriter& json, const Diagnosed& item) {
    json.number("value", item.number);
    json.string("status", status_name(item.status));
    json.string_or_null("source", printable(item.provenance.source));
    json.string_or_null("reason", item.provenance.reason);
    json.string_or_null("remedy", item.provenance.remedy);
  };
  return format_json_document([&](JsonWriter& json) {
    json.objects("gpus", frame.gpus, [&](const DeviceSample& gpu) {
      // The UUID is left out, because it can be a serial number and this output goes into bug reports.
      json.integer("index", gpu.index());
      json.string_or_null("name", gpu.device->name);
      json.string_or_null("vendor", gpu.device->vendor);
      json.string_or_null("driver", gpu.device->driver);
      json.string_or_null("driver_version", gpu.device->driver_version);
      json.string_or_null("pci", gpu.device->pci);
      json.string("state", state_name(gpu.state));
      json.string_or_null("reason", explain_state(gpu));
      write_health(json, gpu);
      json.object("metrics", [&] {
        for (const Diagnosed& item : diagnose(gpu)) json.object(item.name, [&] { write_item(json, item); });
      });
    });
    json.array("not_found", absent, [&](const std::string& message) { json.string("", printable(message)); });
  });
}

}  // namespace gpuvane
