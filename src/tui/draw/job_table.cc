#include "tui/draw/job_table.h"

#include <algorithm>
#include <cmath>

#include "base/duration_text.h"
#include "base/text.h"
#include "base/units.h"
#include "tui/draw/grid.h"

namespace gpuvane::tui {
namespace {

// A narrower table has no RUNS IN column. A job's container then goes before its command, and takes no room in other
// rows.
constexpr int kWidthForRunsInColumn = 110;
constexpr std::size_t kRunsInColumn = 3;
constexpr int kWidestHostName = 14;

// In the order of SortKey.
std::vector<GridColumn> job_columns(int width) {
  using enum Align;
  return {{"GPU", right, 3, width < kWidthForRunsInColumn ? 7 : 12},
          {"PID", right, 5, 10, 5},
          {"USER", left, 4, width < kWidthForRunsInColumn ? 8 : 14, 1},
          {"MiB", right, 6},
          {"PEAK", right, 6, 10, 6},
          {"/MIN", right, 5, 10, 2},
          {"GPU%", right},
          {"CPU%", right, 4, 10, 4},
          {"AGE", right, 5, 10, 3},
          {.title = "COMMAND", .holds_commands = true}};
}

// The job's Slurm job or container, if it has one. A container's id is cut to `id_length`.
std::string runs_in(const Job& job, std::size_t id_length) {
  if (job.identity == nullptr) return "";
  if (!job.identity->slurm_job.empty()) return "job " + job.identity->slurm_job;
  const std::string& container = job.identity->container;
  const bool is_id = container.find_first_not_of("0123456789abcdef") == std::string::npos;
  return container.empty() ? "" : "ctr " + (is_id ? container.substr(0, id_length) : container);
}

// The ink of the most serious finding of that kind about the job.
Ink ink_for(const Scene& scene, const Job& job, FindingKind kind) {
  for (const Finding& finding : scene.findings_on(job.host)) {
    if (finding.kind == kind && finding.process && job.has(finding.process->pid)) return ink_of(finding.severity);
  }
  return Ink::plain;
}

Text growth_cell(const Scene& scene, const Job& job) {
  const auto rate = job.growth_mib_per_min.number();
  if (!rate) return {};
  if (std::abs(*rate) < 0.5) return {"0", kFaint};
  return {(*rate > 0 ? "+" : "") + format_number(*rate, 0), {ink_for(scene, job, FindingKind::memory_leak)}};
}

Text age_cell(Value age_s) {
  if (!age_s.number()) return reading(age_s);
  const Duration age = from_seconds(std::floor(*age_s.number()));
  return {mark_of(age_s.status()) + format_duration(age < 1min ? age : age / 1min * 1min, DurationStyle::narrow)};
}

Text command_cell(const Job& job, bool with_runs_in) {
  if (job.identity == nullptr) return {"(in another pid namespace, or hidden)", kFaint};
  std::string words = job.pids.size() > 1 ? fmt::format("{}× ", job.pids.size()) : "";
  if (const std::string where = with_runs_in ? runs_in(job, 6) : ""; !where.empty()) words += '[' + where + "] ";
  return {words.append(brief_command(*job.identity))};
}

// "0-3", or among many hosts "node2:0-3". A long name is cut, so that the indices stay.
Text gpus_cell(const Job& job) {
  const std::string indices = brief_indices(job.gpus);
  return {job.host != nullptr ? ellipsize(job.host->name, kWidestHostName) + ':' + indices : indices};
}

GridRow job_row(const Scene& scene, const Job& job, bool with_runs_in) {
  Text user = job.identity != nullptr ? Text{job.identity->user} : reading({});
  if (user.words == scene.user) user.style = kBold;
  Text load = reading(job.load_percent);
  if (job.load_percent.number()) load.style.ink = ink_for(scene, job, FindingKind::unused_memory);
  Text peak = reading(job.peak_mib);
  peak.style = kFaint;
  return {gpus_cell(job),      {std::to_string(job.pids.front())},
          std::move(user),     reading(job.memory_mib),
          std::move(peak),     growth_cell(scene, job),
          std::move(load),     reading(job.cpu_percent),
          age_cell(job.age_s), command_cell(job, with_runs_in)};
}

}  // namespace

int draw_job_table(const Pane& pane, const Scene& scene, std::span<const Job> jobs, const View* view) {
  std::vector<GridColumn> columns = job_columns(pane.width());
  if (!jobs.empty() && jobs.front().host != nullptr) {
    columns.front().align = Align::left;
    columns.front().most += kWidestHostName + 1;
  }
  if (view != nullptr && (view->sort != SortKey::gpu || view->is_reversed)) {
    const bool largest_first = view->sort >= SortKey::memory && view->sort <= SortKey::age;
    GridColumn& sorted = columns.at(static_cast<std::size_t>(view->sort));
    sorted.arrow = largest_first != view->is_reversed ? "▼" : "▲";
    sorted.spare_rank = 0;
  }
  const auto has_runs_in = [](const Job& job) { return !runs_in(job, 1).empty(); };
  const bool shows_runs_in = pane.width() >= kWidthForRunsInColumn && std::ranges::any_of(jobs, has_runs_in);

  std::vector<GridRow> rows;
  rows.reserve(jobs.size());
  for (const Job& job : jobs) rows.push_back(job_row(scene, job, !shows_runs_in));
  if (scene.vitals == nullptr) {
    constexpr auto kCpuColumn = static_cast<std::ptrdiff_t>(SortKey::cpu);
    columns.erase(columns.begin() + kCpuColumn);
    for (GridRow& row : rows) row.erase(row.begin() + kCpuColumn);
  }
  if (shows_runs_in) {
    columns.insert(columns.begin() + kRunsInColumn, {.title = "RUNS IN", .most = 16});
    for (std::size_t i = 0; i < rows.size(); ++i)
      rows[i].insert(rows[i].begin() + kRunsInColumn, {runs_in(jobs[i], 12)});
  }

  const int height = draw_grid(pane, columns, rows);
  if (scene.overdue) pane.within({0, 1, pane.width(), height - 1}).restyle(kFaint);
  if (const auto row = view != nullptr ? row_of(jobs, *view) : std::nullopt) pane.line(*row + 1).restyle(kChosen);
  return height;
}

}  // namespace gpuvane::tui
