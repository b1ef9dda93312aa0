#pragma once

// The main page: the GPUs, their charts, the findings and the processes.

#include <optional>
#include <vector>

#include "tui/draw/layout.h"
#include "tui/jobs.h"

namespace gpuvane::tui {

// Where everything is on the page. Drawing and the cursor both use this, so that they always agree.
struct Overview {
  std::vector<GpuRow> gpus;
  Layout layout;
  std::vector<Job> jobs;  // filtered and sorted
  int first_gpu = 0;      // the topmost GPU that is shown, and below the topmost job
  int first_job = 0;
  std::optional<int> gpu_row;  // the row under the cursor, if that is on a GPU
  std::optional<int> job_row;
};

Overview plan_overview(Size body, const Scene& scene, const View& view);

void draw_overview(const Pane& body, const Scene& scene, const View& view);

}  // namespace gpuvane::tui
