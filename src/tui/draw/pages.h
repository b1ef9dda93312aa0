#pragma once

// The pages other than the main one.

#include "tui/draw/sheet.h"
#include "tui/scene.h"
#include "tui/view.h"

namespace gpuvane::tui {

void write_gpu_page(Sheet& sheet, const Scene& scene, const View& view);
void write_job_page(Sheet& sheet, const Scene& scene, const View& view);
void write_findings_page(Sheet& sheet, const Scene& scene);
void write_reservations_page(Sheet& sheet, const Scene& scene);
void write_help_page(Sheet& sheet);

// Writes a finding with its cause, advice and evidence.
void write_finding(Sheet& sheet, const Finding& finding);

// Writes the reservations of one GPU, or of all. If there are none, it writes nothing.
void write_reservations(Sheet& sheet, const Scene& scene, std::optional<int> gpu);

}  // namespace gpuvane::tui
