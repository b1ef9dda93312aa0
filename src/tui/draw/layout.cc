#include "tui/draw/layout.h"

#include <algorithm>

#include "tui/draw/gpu_lines.h"
#include "tui/draw/plots.h"

namespace gpuvane::tui {
namespace {

constexpr int kGpuColumnGap = 2;

// Heights of the process table, with its titles.
constexpr int kAmpleTable = 11;  // charts never take from this height, and findings take one line at most
constexpr int kLeastTable = 4;
constexpr int kTableStep = 3;  // it grows in steps, so that charts do not move with every new process

constexpr int kRoomForGaps = 18;  // with this many lines below the GPUs, blank lines separate the parts

int divide_up(int count, int size) { return (count + size - 1) / size; }

// GPUs get half the height, in as few columns as that takes. They get more only when no more columns fit.
void lay_out_gpus(Size body, int gpus, Layout& layout) {
  const int most_columns = std::max((body.width + kGpuColumnGap) / (kNarrowestGpuLine + kGpuColumnGap), 1);
  const int usual_rows = std::max(body.height / 2, 1);
  layout.gpu_columns = std::clamp(divide_up(gpus, usual_rows), 1, most_columns);
  const int most_rows = std::max(body.height - kLeastTable - 3, usual_rows);
  layout.gpus = {0, 0, body.width, 1 + std::clamp(divide_up(gpus, layout.gpu_columns), 1, most_rows)};
}

}  // namespace

Rect Layout::gpu_line(int nth) const {
  const int pitch = (gpus.width + kGpuColumnGap) / gpu_columns;
  return {nth / gpu_rows() * pitch, 1 + nth % gpu_rows(), pitch - kGpuColumnGap, 1};
}

Layout lay_out(Size body, Contents contents) {
  Layout layout;
  lay_out_gpus(body, contents.gpus, layout);
  const int room = std::max(body.height - layout.gpus.height, 0);
  const int table = std::max(1 + divide_up(contents.jobs, kTableStep) * kTableStep, kLeastTable);
  const int firm_table = std::min(table, kAmpleTable);

  const int notices = std::min({contents.notices, std::max(room - firm_table, 1), std::max(room / 6, 2), room});
  const int gap = room - notices >= kRoomForGaps || room - notices >= table + kLeastPlotsHeight + 2 ? 1 : 0;
  const int shared = room - notices - 2 * gap;
  int charts = std::max(shared - table, std::min(shared - firm_table, shared / 2));
  if (shared - 1 - contents.jobs >= kLeastPlotsHeight) charts = std::max(charts, kLeastPlotsHeight);
  if (charts < kLeastPlotsHeight || !plots_fit({body.width, charts}, 1)) charts = 0;

  layout.charts = {0, layout.gpus.bottom() + gap, body.width, charts};
  const bool has_gap_above = charts > 0 ? gap > 0 : gap == 0 && shared > table;
  layout.notices = {0, layout.charts.bottom() + (has_gap_above ? 1 : 0), body.width, notices};
  layout.jobs = {0, layout.notices.bottom(), body.width, std::max(body.height - layout.notices.bottom(), 0)};
  return layout;
}

int scroll_to_show(int row, int first, int window, int count) {
  first = std::min(std::max(first, row - window + 1), row);
  return std::max(std::min(first, count - window), 0);
}

}  // namespace gpuvane::tui
