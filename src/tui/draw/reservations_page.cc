#include "base/command_text.h"
#include "base/units.h"
#include "tui/draw/notices.h"
#include "tui/draw/pages.h"

namespace gpuvane::tui {
namespace {

GridRow with_holder(GridRow row, const Holder& holder) {
  row.push_back(holder.pid > 0 ? Text{std::to_string(holder.pid)} : reading({}));
  row.push_back({holder.user});
  row.push_back({std::string(without_program_directory(holder.command))});
  return row;
}

void write_queue(Sheet& sheet, const Scene& scene, std::span<const QueuedJob> queue, std::string_view heading) {
  using enum Align;
  const auto columns = std::to_array<GridColumn>({{"#", right, 3},
                                                  {"WANTS"},
                                                  {"AMONG", left, 0, 16},
                                                  {"FOR", right},
                                                  {"PID", right},
                                                  {"USER", left, 0, 12},
                                                  {.title = "COMMAND", .holds_commands = true}});
  std::vector<GridRow> rows;
  for (const QueuedJob& entry : queue) {
    rows.push_back(with_holder({{std::to_string(rows.size() + 1)},
                                {describe_demand(entry.num_gpus, entry.reserved_mib)},
                                {brief_indices(entry.gpus)},
                                {time_since(scene, entry.since)}},
                               entry.holder));
  }
  sheet.heading(heading);
  if (rows.empty()) return sheet.paragraph("Nobody.", kFaint);
  sheet.grid(columns, rows);
}

void write_reserved(Sheet& sheet, const Scene& scene, std::span<const Reservation> reservations, std::optional<int> gpu,
                    std::string_view heading) {
  using enum Align;
  const auto columns = std::to_array<GridColumn>({{"GPU", right},
                                                  {"RESERVED"},
                                                  {"UNUSED", right},
                                                  {"FOR", right},
                                                  {"PID", right},
                                                  {"USER", left, 0, 12},
                                                  {.title = "COMMAND", .holds_commands = true}});
  std::vector<GridRow> rows;
  for (const Reservation& reservation : reservations) {
    if (gpu && reservation.gpu != gpu) continue;
    const std::string all = reservation.instance.empty() ? "whole card" : "MIG instance";
    rows.push_back(with_holder({{std::to_string(reservation.gpu)},
                                {reservation.reserved_mib ? with_unit(reservation.reserved_mib, "MiB") : all},
                                {reservation.reserved_mib ? with_unit(reservation.unallocated_mib, "MiB") : ""},
                                {time_since(scene, reservation.since)}},
                               reservation.holder));
  }
  if (rows.empty()) return;
  sheet.heading(heading);
  sheet.grid(columns, rows);
}

void write_fleet_reservations(Sheet& sheet, const Scene& scene) {
  for (const HostScene& host : scene.fleet->hosts) {
    write_reserved(sheet, scene, host.ledger_view.reservations, std::nullopt, "Reserved on " + host.name);
    if (!host.ledger_view.queue.empty()) write_queue(sheet, scene, host.ledger_view.queue, "Waiting on " + host.name);
  }
  if (sheet.height() == 0) sheet.paragraph("No host lists a reservation.", kFaint);
}

}  // namespace

void write_reservations(Sheet& sheet, const Scene& scene, std::optional<int> gpu) {
  write_reserved(sheet, scene, scene.reservations, gpu, "Reserved");
}

void write_reservations_page(Sheet& sheet, const Scene& scene) {
  if (scene.playback) return sheet.paragraph("A recording holds no reservations.", kFaint);
  if (scene.fleet != nullptr) return write_fleet_reservations(sheet, scene);
  write_reservations(sheet, scene, std::nullopt);
  if (scene.reservations.empty()) {
    sheet.heading("Reserved");
    sheet.paragraph("Nothing. `gpuvane run` reserves GPUs for a command.", kFaint);
  }
  write_queue(sheet, scene, scene.queue, "Waiting");
}

}  // namespace gpuvane::tui
