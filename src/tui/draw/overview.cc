#include "tui/draw/overview.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "base/text.h"
#include "tui/draw/gpu_lines.h"
#include "tui/draw/job_table.h"
#include "tui/draw/notices.h"
#include "tui/draw/plots.h"
#include "tui/draw/words.h"

namespace gpuvane::tui {
namespace {

bool is_under_cursor(const GpuRow& row, const View& view) {
  return row.host_position == view.host && row.index() == view.gpu;
}

void draw_gpu_block(const Pane& body, const Scene& scene, const View& view, const Overview& overview) {
  const Layout& layout = overview.layout;
  const auto gpus = std::span(overview.gpus).subspan(overview.first_gpu);
  const int shown = std::min(layout.gpus_shown(), static_cast<int>(gpus.size()));
  const GpuLines lines(scene, layout.gpu_line(0).width, view.zoom);
  for (int row = 0; row < shown; ++row) {
    const Rect line = layout.gpu_line(row);
    if (line.y == 1) lines.draw_titles(body.within({line.x, 0, line.width, 1}));
    lines.draw(body.within(line), gpus[row], is_under_cursor(gpus[row], view));
  }
  if (const auto hidden = std::ssize(overview.gpus) - shown; hidden > 0)
    body.write_before(body.width(), 0, fmt::format("{:>{}}", fmt::format("+{} more", hidden), kNarrowestGpuLine),
                      kBold);
}

// Charts every GPU if there is room. Otherwise it charts the one under the cursor, or failing that the mean of all.
void draw_history(const Pane& pane, const Scene& scene, const View& view, const Overview& overview) {
  const Model& model = scene.model;
  std::vector<GpuRow> gpus = overview.gpus;
  std::erase_if(gpus, [](const GpuRow& row) { return row.gpu == nullptr; });
  const auto answering = std::ranges::count(gpus, DeviceState::ok, [](const GpuRow& row) { return row.gpu->state; });
  if (gpus.empty() || !plots_fit({pane.width(), pane.height()}, gpus.size()))
    std::erase_if(gpus, [&](const GpuRow& row) { return !is_under_cursor(row, view); });
  std::vector<Subject> subjects;
  for (const GpuRow& row : gpus) {
    subjects.push_back(subject_of(row.label(), row.model->track_of(*row.gpu), view));
    subjects.back().is_chosen = is_under_cursor(row, view);
  }
  if (gpus.empty()) {
    const GpuTrack& mean = scene.fleet != nullptr ? scene.fleet->mean_of_all : model.mean_of_all();
    subjects.push_back(subject_of(fmt::format("Mean of {}", answering), mean, view));
  }
  draw_plots(pane, subjects, model, view.zoom);
}

// An empty table must not read as "nothing runs here" unless that is known.
std::string table_footnote(const Scene& scene, const View& view, const Overview& overview) {
  if (scene.fleet != nullptr) return scene.fleet->footnote;
  std::vector<int> unlisted;
  for (const DeviceSample& gpu : scene.model.frame().gpus) {
    if (!gpu.has_whole_list() && gpu.state != DeviceState::asleep) unlisted.push_back(gpu.index());
  }
  const bool is_filtered = view.only_mine || !view.filter.empty();
  if (overview.jobs.empty() && is_filtered) return "No process matches";
  if (!unlisted.empty()) return fmt::format("Processes of GPU {} may be missing", brief_indices(unlisted));
  return overview.jobs.empty() ? "No processes" : "";
}

// Says which filters narrow the table, and which of its rows are in sight.
std::string table_status(const View& view, const Overview& overview, int shown) {
  std::vector<std::string> parts;
  if (view.only_mine) parts.emplace_back("mine");
  if (!view.filter.empty()) parts.push_back('/' + ellipsize(printable(view.filter), 12));
  if (shown > 0 && shown < std::ssize(overview.jobs))
    parts.push_back(fmt::format("{}-{}/{}", overview.first_job + 1, overview.first_job + shown, overview.jobs.size()));
  return parts.empty() ? "" : fmt::format(" {}", fmt::join(parts, " "));
}

void draw_jobs(const Pane& pane, const Scene& scene, const View& view, const Overview& overview) {
  const auto rest = std::span(overview.jobs).subspan(overview.first_job);
  const int shown = std::clamp(pane.height() - 1, 0, static_cast<int>(rest.size()));
  const int end = draw_job_table(pane, scene, rest.first(shown), &view);
  pane.write_before(pane.width(), 0, table_status(view, overview, shown), {Ink::caution});
  pane.write(4, end, table_footnote(scene, view, overview), kFaint);
}

}  // namespace

Overview plan_overview(Size body, const Scene& scene, const View& view) {
  const std::vector<GpuRow> gpus = scene.gpu_rows();
  std::vector<Job> jobs = all_jobs(scene, !view.shows_ranks);
  // The layout is made for all jobs and not the filtered ones, so that the page holds still while a filter is typed.
  Overview overview{
      .gpus = gpus,
      .layout = lay_out(body, {static_cast<int>(gpus.size()), notice_count(scene), static_cast<int>(jobs.size())}),
      .jobs = listed_jobs(std::move(jobs), scene, view)};
  const Layout& layout = overview.layout;

  const auto chosen = std::ranges::find_if(gpus, [&](const GpuRow& row) { return is_under_cursor(row, view); });
  if (chosen != gpus.end()) {
    overview.gpu_row = static_cast<int>(chosen - gpus.begin());
    // The list of GPUs turns by whole pages.
    overview.first_gpu = *overview.gpu_row / layout.gpus_shown() * layout.gpus_shown();
  }
  overview.job_row = row_of(overview.jobs, view);
  overview.first_job = scroll_to_show(overview.job_row.value_or(view.first_job), view.first_job,
                                      std::max(layout.jobs.height - 1, 1), static_cast<int>(overview.jobs.size()));
  return overview;
}

void draw_overview(const Pane& body, const Scene& scene, const View& view) {
  const Overview overview = plan_overview({body.width(), body.height()}, scene, view);
  const Layout& layout = overview.layout;
  draw_gpu_block(body, scene, view, overview);
  if (layout.charts.height > 0) draw_history(body.within(layout.charts), scene, view, overview);
  draw_notices(body.within(layout.notices), scene);
  draw_jobs(body.within(layout.jobs), scene, view, overview);
}

}  // namespace gpuvane::tui
