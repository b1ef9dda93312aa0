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
  std::string text = fmt::format("\n{}\n", describe_free_count(fleet, free_gpus));
  // A bare "gpu1: 0" would read as a count.
  for (const auto& [host, indices] : free_gpus.by_host)
    text += ellipsize(fmt::format("  {}: GPU {}", host, indices), width) + '\n';
  return text;
}

std::string host_heading(const FleetHost& host) {
  if (!host.error.empty()) return fmt::format("{}: {}\n", host.name(), host.error);
  return host.name() + (host.frame.gpus.empty() ? ": no such GPU\n" : "\n");
}

std::vector<std::string> fleet_row(const FleetHost& host, const DeviceSample& gpu, std::span<const Field> extra) {
  std::vector<std::string> row = status_row(gpu);
  if (const std::string use = ellipsize(use_of(host, gpu).text, kLongestUse); !use.empty())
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
  write_health(json, gpu);
}

void write_first_hand_members(JsonWriter& json, const Fleet& fleet) {
  json.objects("hosts", fleet.hosts,
               [&](const FleetHost& host) { write_asked_host_members(json, host.name(), host.error); });
  const auto write_all_hosts = [&](std::string_view key, auto list, auto write_members) {
    json.array(key, fleet.hosts, [&](const FleetHost& host) {
      for (const auto& entry : host.ledger_view.*list) {
        json.object("", [&] {
          json.string("host", host.name());
          write_members(json, entry);
        });
      }
    });
  };
  write_all_hosts("reservations", &LedgerView::reservations, write_reservation_members);
  write_all_hosts("waiters", &LedgerView::queue, write_waiter_members);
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
  std::string text = fleet.gpu_count() == 0 ? "" : *line + '\n';
  for (const FleetHost& host : fleet.hosts) {
    // A host's name can be long, so it is a heading over its GPUs instead of a column.
    text += host_heading(host);
    const auto details = fleet.is_first_hand ? format_gpu_details(host.frame, host.ledger_view, {}, width)
                                             : std::vector<std::string>(host.frame.gpus.size());
    for (const std::string& under_gpu : details) text += *++line + '\n' + under_gpu;
    if (!host.ledger_view.queue.empty())
      text += "  Waiting, first in line first:\n" + format_queue(host.frame, host.ledger_view, width);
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
    if (fleet.is_first_hand) write_first_hand_members(json, fleet);
  });
}

}  // namespace gpuvane
