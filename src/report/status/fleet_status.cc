#include "report/status/fleet_status.h"

#include <algorithm>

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
  std::string text =
      fmt::format("\nFree: {} of {}\n", std::ranges::count_if(fleet.gpus, is_free), count_of(fleet.gpus.size(), "GPU"));
  for (const auto& [host, indices] : free_by_host(fleet))
    text += ellipsize(fmt::format("  {}: {}", host, indices), width) + '\n';
  return text;
}

}  // namespace

std::string format_fleet_text(const Fleet& fleet, std::span<const Field> extra, std::size_t width) {
  std::vector<Table::Column> columns = status_columns();
  columns.back().title = "STATE";
  for (const Field field : extra) columns.push_back({std::string(info(field).name), Align::right});
  Table table(std::move(columns));
  std::map<std::string, std::string> outages;
  for (const FleetGpu& gpu : fleet.gpus) {
    std::vector<std::string> row = status_row(gpu.sample);
    if (const std::string use = ellipsize(describe_use(gpu), kLongestUse); !use.empty())
      row.back() += (row.back().empty() ? "" : ", ") + use;
    for (const Field field : extra) row.push_back(field_cell(field, gpu.sample.metrics.number(field)));
    table.add(std::move(row));
    if (!gpu.sample.error.empty()) outages[gpu.host] = gpu.sample.error;
  }

  // A host's name can be long, so it heads its GPUs instead of taking a column. Fields that were asked for are not cut.
  const std::vector<std::string> lines = extra.empty() ? table.lines(width) : table.lines();
  std::string text = lines.front() + '\n';
  for (std::size_t i = 0; i < fleet.gpus.size(); ++i) {
    const std::string& host = fleet.gpus[i].host;
    if (i == 0 || host != fleet.gpus[i - 1].host)
      text += host + (outages.contains(host) ? ": " + outages[host] : "") + '\n';
    text += lines[i + 1] + '\n';
  }
  return text + free_gpu_lines(fleet, width);
}

std::string format_fleet_csv(const Fleet& fleet, std::span<const Field> fields) {
  const SampleLayout layout{
      .format = SampleFormat::csv, .columns = {fields.begin(), fields.end()}, .names_devices = true};
  std::string text = fmt::format("host,{},free\n", trim(format_header(layout)));
  for (const FleetGpu& gpu : fleet.gpus) {
    const std::string row = format_samples(layout, {.time = fleet.time, .gpus = {gpu.sample}});
    text += fmt::format("{},{},{}\n", csv_cell(gpu.host), trim(row), is_free(gpu));
  }
  return text;
}

std::string format_fleet_json(const Fleet& fleet, std::span<const Field> fields) {
  const FieldSet shown(std::vector(fields.begin(), fields.end()));
  std::string out;
  JsonWriter json(out, JsonWriter::Layout::indented);
  json.object("", [&] {
    json.integer("schema", kJsonSchema);
    json.time("time", fleet.time);
    json.objects("gpus", fleet.gpus, [&](const FleetGpu& gpu) {
      json.text("host", gpu.host);
      json.boolean("free", is_free(gpu));
      json.boolean("reserved", gpu.is_reserved);
      json.array("jobs", gpu.jobs, [&](const std::string& job) { json.text("", job); });
      write_sample_members(json, gpu.sample, shown);
    });
  });
  return out;
}

}  // namespace gpuvane
