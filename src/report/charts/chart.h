#pragma once

// Describes the charts, whatever they are then drawn as. A chart shows one metric and has a lane for each GPU, so that
// 64 GPUs are as readable as one. collector.h gathers the readings, this file arranges them, and chart_svg.h draws
// them.

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/summary.h"
#include "report/charts/collector.h"
#include "report/charts/scale.h"

namespace gpuvane::charts {

// The colours that tell processes, or runs, apart. They repeat after this many.
inline constexpr std::size_t kPaletteSize = 8;
std::string palette_color(std::size_t index);

struct Trace {
  enum class Shape {
    line,   // the mean, in a band from the lowest reading to the highest
    area,   // the same, filled down to the bottom
    layer,  // the mean, stacked on the layers before it
  };

  Shape shape = Shape::line;
  std::string name;
  std::string color;     // a class in chart.css
  std::size_t axis = 0;  // in ChartSet::axes
  Series series;
};

// The mark for a finding in a lane.
struct Flag {
  std::size_t number = 0;  // in the summary's list, from 1
  Severity severity = Severity::info;
  std::string message;
  double from = 0;
  double to = 0;
};

struct Lane {
  std::string label;
  std::string readout;  // "peak 61230 MiB"
  std::optional<double> limit;
  std::vector<Trace> traces;
  std::vector<Flag> flags;
};

struct LegendEntry {
  std::string color;
  std::string text;
};

struct Chart {
  std::string_view id;
  std::string_view title;
  std::string_view unit;
  std::string_view limit_name;
  Scale scale;
  int lane_height = 0;  // in pixels
  std::vector<Lane> lanes;
  std::vector<LegendEntry> legend;
};

// The phases of one among several runs, which are drawn as a row of bars above the lanes.
struct PhaseRow {
  std::string run;
  std::string color;
  std::vector<Stretch> phases;
};

// Charts on one time axis.
struct ChartSet {
  bool is_timed = true;        // or else positions count samples
  std::vector<TimeAxis> axes;  // one for each run
  std::vector<Stretch> phases;
  std::vector<Chart> charts;
  std::vector<PhaseRow> phase_rows;

  // The length of the longest axis. It is never zero, so positions can be divided by it.
  double length() const;

  // How many slots a chart draws across its width.
  std::size_t columns() const;

  // A copy with at most so many slots on each axis.
  ChartSet coarsened(std::size_t most_slots) const;
};

// A chart for each of the run's metrics that has any data, with the run's phases and findings.
ChartSet chart_run(const Summary& summary, const RunSeries& series);

struct ChartedRun {
  std::string name;
  const Summary* summary;
  const RunSeries* series;
};

// Lays the runs over each other, aligned at their starts. Their GPUs are paired in order, whatever their indices. If
// only some runs have times, the others are left out.
ChartSet overlay_runs(std::span<const ChartedRun> runs);

// The chart that best shows a kind of finding.
std::string_view chart_for(FindingKind kind);

}  // namespace gpuvane::charts
