#pragma once

// History charts. All on a screen have the same width and zoom, and so share one time axis.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tui/scene.h"
#include "tui/terminal/canvas.h"
#include "tui/view.h"

namespace gpuvane::tui {

// One chart's caption, three lines of plot, and the time axis.
inline constexpr int kLeastPlotsHeight = 5;

struct Curve {
  const Gauge* gauge;
  Field field;
};

// Something with a history: a GPU, or a process on one.
struct Subject {
  std::string name;
  std::vector<Curve> curves;  // at least two; the first two are shown if not all fit
  bool is_chosen = false;
};

Subject subject_of(std::string name, const GpuTrack& track, const View& view);

// Whether each of that many subjects can have a chart.
bool plots_fit(Size room, std::size_t subjects);

// Gives each curve its own chart if there is room. Otherwise each subject gets one chart, with two curves in it.
void draw_plots(const Pane& pane, std::span<const Subject> subjects, const Model& model, int zoom);

}  // namespace gpuvane::tui
