#pragma once

#include <vector>

#include "tui/scene.h"
#include "tui/terminal/canvas.h"

namespace gpuvane::tui {

// The narrowest line that still has a GPU's index, utilization and memory bar.
inline constexpr int kNarrowestGpuLine = 14;

// Draws a line for each GPU, with as many columns as the width allows.
class GpuLines {
 public:
  GpuLines(const Scene& scene, int width, int zoom);

  void draw_titles(const Pane& line) const;
  void draw(const Pane& line, const GpuRow& row, bool is_chosen) const;
  // `gpu` must be one of the scene's own samples, and not a copy.
  void draw(const Pane& line, const DeviceSample& gpu) const;

 private:
  // The position of a column. One that is left out has a width of 0.
  struct ColumnSpan {
    int x = 0;
    int width = 0;

    Pane in(const Pane& line) const { return line.within({x, 0, width, 1}); }
  };

  void draw_silent_host(const Pane& line, const HostScene& host) const;
  void draw_readings(const Pane& line, const GpuRow& row) const;
  void draw_remarks(const Pane& line, const GpuRow& row) const;

  const Scene& scene_;
  std::vector<GpuRow> rows_;
  int zoom_;
  ColumnSpan index_, host_, name_, load_, spark_, bar_, memory_, power_, heat_, remarks_;
};

}  // namespace gpuvane::tui
