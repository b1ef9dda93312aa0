#pragma once

#include "tui/terminal/canvas.h"

namespace gpuvane::tui {

// Where the parts of the main page go, from top to bottom. A part with no room has no height.
struct Layout {
  Rect gpus;  // a line of titles, and under it the GPUs, column by column
  int gpu_columns = 1;
  Rect charts;
  Rect notices;
  Rect jobs;  // with its line of titles

  int gpu_rows() const { return gpus.height - 1; }
  int gpus_shown() const { return gpu_columns * gpu_rows(); }

  // The line of the nth GPU that is shown, counted from 0.
  Rect gpu_line(int nth) const;
};

struct Contents {
  int gpus = 0;
  int notices = 0;
  int jobs = 0;
};

Layout lay_out(Size body, Contents contents);

// Scrolls a window over `count` rows as little as is needed to show `row`. `first` is the window's first row now, and
// the result is its new first row.
int scroll_to_show(int row, int first, int window, int count);

}  // namespace gpuvane::tui
