#pragma once

#include <string>

#include "report/charts/chart.h"

namespace gpuvane::charts {

// The width in pixels that the paths are made for. A page stretches them to its own.
inline constexpr int kPlotWidth = 1000;
// Paths are written in whole numbers to keep them short. This many of their units make a pixel.
inline constexpr int kUnitsPerPixel = 4;

// The <path> elements of a lane's traces. html/plot.js redraws them for a zoomed view.
std::string draw_traces(const ChartSet& set, const Chart& chart, const Lane& lane);

}  // namespace gpuvane::charts
