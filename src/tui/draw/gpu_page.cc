#include "base/units.h"
#include "model/vendor.h"
#include "tui/draw/field_sections.h"
#include "tui/draw/gpu_lines.h"
#include "tui/draw/job_table.h"
#include "tui/draw/pages.h"

namespace gpuvane::tui {
namespace {

constexpr int kFieldSectionWidth = 24;

void write_identity(Sheet& sheet, const Device& device) {
  std::string facts;
  const std::string driver = device.driver + (device.driver_version.empty() ? "" : ' ' + device.driver_version);
  for (const std::string& fact : {device.name, device.pci, driver, device.uuid}) {
    if (!fact.empty()) facts += (facts.empty() ? "" : " · ") + fact;
  }
  sheet.paragraph(facts, kFaint, 4);
}

void write_instances(Sheet& sheet, const DeviceSample& gpu) {
  if (gpu.instances.empty()) return;
  using enum Align;
  const VendorInfo& vendor = vendor_of(*gpu.device);
  const auto columns = std::to_array<GridColumn>({{vendor.instance, right},
                                                  {"PROFILE"},
                                                  {"MiB", right},
                                                  {"OF", right},
                                                  {"SM%", right},
                                                  {"PROCESSES", right},
                                                  {"UUID"}});
  std::vector<GridRow> rows;
  for (const Instance& instance : gpu.instances) {
    const auto users = std::ranges::count(gpu.processes, instance.uuid, &Process::instance);
    // The column's title already has the label's first word.
    rows.push_back({{instance_label(*gpu.device, instance).substr(vendor.instance.size() + 1)},
                    {instance.profile},
                    reading(instance.metrics[Field::memory_used_mib]),
                    reading(instance.metrics[Field::memory_total_mib]),
                    reading(instance.metrics[Field::sm_active_percent]),
                    reading(Value::known(static_cast<double>(users), gpu.process_status)),
                    {instance.uuid, kFaint}});
  }
  sheet.skip();
  sheet.grid(columns, rows);
}

void write_processes(Sheet& sheet, const Scene& scene, int gpu) {
  std::vector<Job> jobs;
  for (const auto& [key, track] : scene.model.processes()) {
    if (track.gpu() == gpu) jobs.push_back(make_job(scene, {&track}));
  }
  if (jobs.empty()) return;
  sheet.skip();
  draw_job_table(sheet.take(static_cast<int>(jobs.size() + 1)), scene, jobs);
}

}  // namespace

void write_gpu_page(Sheet& sheet, const Scene& scene, const View& view) {
  const DeviceSample* const gpu = view.gpu ? scene.model.sample_of(*view.gpu) : nullptr;
  if (gpu == nullptr) {
    const std::string error = scene.fleet != nullptr ? scene.fleet->hosts.at(view.host).error : "";
    return sheet.paragraph(error.empty() ? "This sample has no such GPU." : error, kFaint);
  }
  const GpuLines lines(scene, sheet.width(), view.zoom);
  lines.draw_titles(sheet.take());
  lines.draw(sheet.take(), *gpu);
  write_identity(sheet, *gpu->device);
  for (const Finding& finding : scene.findings) {
    if (finding.gpu == gpu->index()) write_finding(sheet, finding);
  }

  const DeviceSample& detail =
      scene.close_up != nullptr && scene.close_up->index() == gpu->index() ? *scene.close_up : *gpu;
  write_instances(sheet, detail);
  if (gpu->state == DeviceState::ok && !scene.overdue)
    sheet.sections(field_sections(detail.metrics), kFieldSectionWidth, Align::right);
  write_processes(sheet, scene, gpu->index());
  write_reservations(sheet, scene, gpu->index());
  const std::array subjects{subject_of(fmt::format("GPU {}", gpu->index()), scene.model.track_of(*gpu), view)};
  sheet.plots(subjects, scene.model, view.zoom);
}

}  // namespace gpuvane::tui
