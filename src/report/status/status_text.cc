#include "report/status/status_text.h"

#include <algorithm>

#include "analysis/findings/throttle_reasons.h"
#include "base/command_text.h"
#include "base/duration_text.h"
#include "base/text.h"
#include "model/health.h"
#include "model/vendor.h"
#include "report/cells.h"
#include "text/table.h"

namespace gpuvane {
namespace {

constexpr std::string_view kIndent = "     ";
constexpr std::size_t kLongestUser = 12;

// "61230/81559 MiB"
std::string part_of_whole(std::optional<double> part, std::optional<double> whole, std::string_view unit) {
  return part && whole ? with_unit(part, "") + '/' + with_unit(whole, unit) : with_unit(part, unit);
}

std::string remark_on(const DeviceSample& gpu) {
  if (gpu.state != DeviceState::ok) return std::string(state_name(gpu.state));
  if (judge_health(gpu).fault) return "unhealthy";
  const ThrottleReason* const throttling = worst_throttling(gpu.metrics);
  if (throttling != nullptr && throttling->severity != Severity::info) return "throttled";
  for (const Field field : kStatusLineFields) {
    const Status status = gpu.metrics[field].status();
    if (status != Status::ok && has_number(status)) return std::string(status_name(status));
  }
  return gpu.instances.empty() ? "" : std::string(vendor_of(*gpu.device).divided);
}

std::vector<std::string> process_row(const Process& process) {
  return {fmt::format("pid {}", process.pid),
          process.identity ? ellipsize(process.identity->user, kLongestUser) : "unknown",
          with_unit(process.metrics.number(Field::memory_used_mib), "MiB"),
          with_unit(process.metrics.number(Field::utilization_percent), "%"),
          process.identity ? short_command(*process.identity) : "(in another pid namespace, or hidden)"};
}

// Appends the table's rows without its line of titles.
void append_rows(std::vector<std::string>& lines, const Table& table) {
  const auto all = table.lines();
  lines.insert(lines.end(), all.begin() + 1, all.end());
}

std::vector<std::string> detail_lines(const DeviceSample& gpu, std::span<const Field> extra) {
  if (gpu.state != DeviceState::ok) return gpu.error.empty() ? std::vector<std::string>() : std::vector{gpu.error};

  Table fields({{}, {.align = Align::right}, {}});
  for (const Field field : extra) {
    const Value value = gpu.metrics[field];
    fields.add({std::string(info(field).name), field_cell(field, value.number()),
                std::string(value.status() == Status::ok ? "" : status_name(value.status()))});
  }
  Table instances({{}, {}, {.align = Align::right}});
  for (const Instance& instance : gpu.instances) {
    instances.add({instance_label(*gpu.device, instance), instance.profile,
                   part_of_whole(instance.metrics.number(Field::memory_used_mib),
                                 instance.metrics.number(Field::memory_total_mib), "MiB")});
  }
  std::vector<std::string> lines;
  if (const auto fault = judge_health(gpu).fault) lines = {fault->symptom + ':', std::string(fault->remedy())};
  append_rows(lines, fields);
  append_rows(lines, instances);
  if (gpu.process_status != Status::ok) {
    lines.push_back(has_number(gpu.process_status)
                        ? "(some processes may be missing)"
                        : fmt::format("(processes unknown: {})", status_name(gpu.process_status)));
  }
  return lines;
}

// A line of `width` columns that starts with `what`.
std::string holder_line(std::string_view what, const Holder& holder, WallTime since, const Frame& frame,
                        std::size_t width) {
  const Duration age = std::chrono::floor<std::chrono::seconds>(std::max(frame.time.value_or(since), since) - since);
  const std::string who =
      fmt::format("{} by {}, for {}", what, ellipsize(holder.user, kLongestUser), format_duration(age));
  const std::size_t room = width - std::min(width, display_width(who) + 2);
  return ellipsize(holder.command.empty() ? who : fmt::format("{}: {}", who, shorten_command(holder.command, room)),
                   width);
}

std::string reservation_line(const Reservation& reservation, const DeviceSample& gpu, const Frame& frame,
                             std::size_t width) {
  std::string what = reservation.reserved_mib ? with_unit(reservation.reserved_mib, "MiB") : "whole";
  if (reservation.reserved_mib && reservation.unallocated_mib > 0) {
    what += fmt::format(" ({} unused)", with_unit(reservation.unallocated_mib, ""));
  }
  const auto instance = std::ranges::find(gpu.instances, reservation.instance, &Instance::uuid);
  if (instance != gpu.instances.end())
    what += fmt::format(" in {} {}", vendor_of(*gpu.device).instance, instance->gpu_instance);
  return holder_line("reserved " + what, reservation.holder, reservation.since, frame, width);
}

}  // namespace

std::vector<Table::Column> status_columns() {
  return {{"GPU", Align::right},
          {"NAME", Align::left, /*shrinks=*/true},
          {"UTIL", Align::right},
          {"MEMORY", Align::right},
          {"TEMP", Align::right},
          {"POWER", Align::right},
          {}};
}

std::vector<std::string> status_row(const DeviceSample& gpu) {
  const Metrics& metrics = gpu.metrics;
  return {std::to_string(gpu.index()),
          gpu.device->name.empty() ? std::string(kUnknown) : gpu.device->name,
          with_unit(metrics.number(Field::utilization_percent), "%"),
          part_of_whole(metrics.number(Field::memory_used_mib), metrics.number(Field::memory_total_mib), "MiB"),
          with_unit(metrics.number(Field::temperature_c), "°C"),
          part_of_whole(metrics.number(Field::power_w), metrics.number(Field::power_limit_w), "W"),
          remark_on(gpu)};
}

std::vector<std::string> format_gpu_details(const Frame& frame, const LedgerView& ledger_view,
                                            std::span<const Field> extra, std::size_t width) {
  // The table is laid out whole, so that its columns line up from one GPU to the next.
  Table processes(
      {{}, {}, {.align = Align::right}, {.align = Align::right}, {.shrinks = true, .holds_commands = true}});
  for (const DeviceSample& gpu : frame.gpus) {
    for (const Process& process : gpu.processes) processes.add(process_row(process));
  }
  const std::size_t inner_width = width - kIndent.size();
  const auto process_lines = processes.lines(inner_width);
  auto process_line = process_lines.begin();

  std::vector<std::string> details;
  for (const DeviceSample& gpu : frame.gpus) {
    std::string& text = details.emplace_back();
    for (const std::string& line : detail_lines(gpu, extra))
      text += fmt::format("{}{}\n", kIndent, ellipsize(line, inner_width));
    for (std::size_t i = 0; i < gpu.processes.size(); ++i) text += fmt::format("{}{}\n", kIndent, *++process_line);
    for (const Reservation& reservation : ledger_view.reservations) {
      if (reservation.gpu != gpu.index()) continue;
      text += fmt::format("{}{}\n", kIndent, reservation_line(reservation, gpu, frame, inner_width));
    }
  }
  return details;
}

std::string format_queue(const Frame& frame, const LedgerView& ledger_view, std::size_t width) {
  std::string text;
  for (const QueuedJob& entry : ledger_view.queue) {
    const std::string what = fmt::format("{}{} wanted", kIndent, describe_demand(entry.num_gpus, entry.reserved_mib));
    text += holder_line(what, entry.holder, entry.since, frame, width) + '\n';
  }
  return text;
}

std::string format_status(const Frame& frame, const LedgerView& ledger_view, std::span<const Field> extra,
                          std::size_t width) {
  Table gpus(status_columns());
  for (const DeviceSample& gpu : frame.gpus) gpus.add(status_row(gpu));
  const auto lines = gpus.lines(width);
  auto line = lines.begin();
  std::string text = *line + '\n';
  for (const std::string& details : format_gpu_details(frame, ledger_view, extra, width))
    text += *++line + '\n' + details;
  if (ledger_view.queue.empty()) return text;
  return text + "\nWaiting, first in line first:\n" + format_queue(frame, ledger_view, width);
}

}  // namespace gpuvane
