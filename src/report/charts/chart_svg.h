#pragma once

#include <string>

#include "report/charts/chart.h"

namespace gpuvane::charts {

struct Drawing {
  std::string svg;  // the content of an <svg> element
  int height = 0;
};

// Draws every slot, so coarsen the set to its columns first. Horizontal positions are percentages, so that the drawing
// fits any width while its text keeps its size. Labels reach outside it on both sides.
Drawing draw_chart(const ChartSet& set, const Chart& chart);

// A note such as "each row 0% to 100%" if the lanes are too thin to label their axis, and otherwise nothing.
std::string scale_note(const Chart& chart);

// A sentence that tells the reader what the horizontal axis and the shading mean.
std::string reading_guide(const ChartSet& set);

}  // namespace gpuvane::charts
