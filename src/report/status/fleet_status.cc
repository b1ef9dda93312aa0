#include "report/status/fleet_status.h"

#include <utility>
#include <vector>

#include "analysis/fleet/free_gpus.h"
#include "report/cells.h"
#include "report/status/frame_json.h"
#include "report/status/sample_printer.h"
#include "report/status/status_text.h"
#include "text/escape.h"
#include "text/table.h"

namespace gpuvane {
namespace {

constexpr std::size_t kLongestUse = 16;

std::string free_gpu_lines(const Fleet& fleet, std::size_t width) {
  const FreeGpus free_gpus = find_free_gpus(fleet);
  std::string text = fmt::format("\nFree: {} of {}\n", free_gpus.count, count_of(fleet.gpu_count(), "GPU"));
  for (const auto& [host, indices] : free_gpus.by_host)
    text += ellipsize(fmt::format("  {}: {}", host, indices), width) + '\n';
  return text;
}

std::vector<std::string> fleet_row(const FleetHost& host, const DeviceSample& gpu, std::span<const Field> extra) {
  std::vector<std::string> row = status_row(gpu);
  if (const std::string use = ellipsize(describe_use(host, gpu), kLongestUse); !use.empty())
    row.back() += (row.back().empty() ? "" : ", ") + use;
  for (const Field field : extra) row.push_back(field_cell(field, gpu.metrics.number(field)));
  return row;
}

void write_fleet_gpu(JsonWriter& json, const FleetHost& host, const DeviceSample& gpu, const FieldSet& shown) {
  const GpuAllocation allocation = host.allocation_of(gpu);
  json.string_or_null("host", host.name());
  json.boolean("free", is_free(host, gpu));
  json.boolean("reserved", allocation.is_reserved);
  json.array("jobs", allocation.jobs, [&](const std::string& job) { json.string("", job); });
  write_sample_members(json, gpu, shown);
}

}  // namespace

std::string format_fleet_text(const Fleet& fleet, std::span<const Field> extra, std::size_t width) {
  std::vector<Table::Column> columns = status_columns();
  columns.back().title = "STATE";
  for (const Field field : extra) columns.push_back({std::string(info(field).name), Align::right});
  Table table(std::move(columns));
  for (const FleetHost& host : fleet.hosts) {
    for (const DeviceSample& gpu : host.frame.gpus) table.add(fleet_row(host, gpu, extra));
  }

  // Fields that the user asked for are never cut off, even if the lines then wrap.
  const std::vector<std::string> lines = extra.empty() ? table.lines(width) : table.lines();
  auto line = lines.begin();
  std::string text = *line + '\n';
  for (const FleetHost& host : fleet.hosts) {
    // A host's name can be long, so it is a heading over its GPUs instead of a column.
    text += host.name() + (host.error.empty() ? "" : ": " + host.error) + '\n';
    for (std::size_t i = 0; i < host.frame.gpus.size(); ++i) text += *++line + '\n';
  }
  return text + free_gpu_lines(fleet, width);
}

std::string format_fleet_csv(const Fleet& fleet, std::span<const Field> fields) {
  const SampleLayout layout{
      .format = OutputFormat::csv, .columns = {fields.begin(), fields.end()}, .names_devices = true};
  std::string text = fmt::format("host,{},free\n", trim(format_header(layout)));
  for (const FleetHost& host : fleet.hosts) {
    for (const DeviceSample& gpu : host.frame.gpus) {
      const std::string row = format_samples(layout, {.time = host.frame.time, .gpus = {gpu}});
      text += fmt::format("{},{},{}\n", csv_cell(host.name()), trim(row), is_free(host, gpu));
    }
  }
  return text;
}

std::string format_fleet_json(const Fleet& fleet, std::span<const Field> fields) {
  const FieldSet shown(std::vector(fields.begin(), fields.end()));
  return format_json_document([&](JsonWriter& json) {
    json.time("time", fleet.time);
    json.array("gpus", fleet.hosts, [&](const FleetHost& host) {
      for (const DeviceSample& gpu : host.frame.gpus) json.object("", [&] { write_fleet_gpu(json, host, gpu, shown); });
    });
  });
}

}  // namespace gpuvane
