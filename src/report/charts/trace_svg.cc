#include "report/charts/trace_svg.h"

#include <cmath>

namespace gpuvane::charts {
namespace {

struct Point {
  long x = 0;
  long y = 0;
};

// One slot, in the units of the drawing.
struct PlottedSlot {
  long x, low, mean, high;
};

// Columns with neither a gap nor an unknown between them.
using Segment = std::vector<PlottedSlot>;

// A path in relative steps, in which consecutive level steps are joined. A lone point gets a step of no length, which a
// round line cap turns into a dot.
std::string through(const std::vector<Point>& points) {
  std::string path = fmt::format("M{} {}l", points[0].x, points[0].y);
  if (points.size() == 1) return path + "0 0";
  Point pen = points[0];
  for (std::size_t i = 1; i < points.size(); ++i) {
    if (i + 1 < points.size() && points[i].y == pen.y && points[i + 1].y == pen.y && points[i + 1].x != points[i].x)
      continue;
    const Point step{points[i].x - pen.x, points[i].y - pen.y};
    const bool needs_space = step.x >= 0 && path.back() != 'l';
    fmt::format_to(std::back_inserter(path), "{}{}{}{}", needs_space ? " " : "", step.x, step.y < 0 ? "" : " ", step.y);
    pen = points[i];
  }
  return path;
}

std::vector<Point> edge(const Segment& segment, long PlottedSlot::* which) {
  std::vector<Point> points;
  points.reserve(segment.size());
  for (const PlottedSlot& column : segment) points.push_back({column.x, column.*which});
  return points;
}

struct Paths {
  std::string area;
  std::string band;
  std::string line;
};

Paths paths_of(const std::vector<Segment>& segments, long bottom) {
  Paths paths;
  for (const Segment& segment : segments) {
    const std::string line = through(edge(segment, &PlottedSlot::mean));
    paths.line += line;
    paths.area += fmt::format("{}V{}H{}z", line, bottom, segment.front().x);
    if (std::ranges::all_of(segment, [](const PlottedSlot& column) { return column.low == column.high; })) continue;
    std::vector<Point> outline = edge(segment, &PlottedSlot::high);
    const std::vector<Point> lower = edge(segment, &PlottedSlot::low);
    outline.insert(outline.end(), lower.rbegin(), lower.rend());
    paths.band += through(outline) + 'z';
  }
  return paths;
}

// `stacked` holds the height of the layers so far in each slot, and a layer adds its own.
std::vector<Segment> segments_of(const ChartSet& set, const Chart& chart, const Trace& trace,
                                 std::vector<double>& stacked) {
  const auto y = [&](double value) {
    return std::lround((1 - chart.scale.share(value)) * chart.lane_height * kUnitsPerPixel);
  };
  const std::vector<Slot>& slots = set.axes[trace.axis].slots();
  const double units_per_position = kPlotWidth * kUnitsPerPixel / set.length();
  stacked.resize(slots.size());
  std::vector<Segment> segments;
  for (std::size_t i = 0; i < slots.size(); ++i) {
    const Bucket bucket = trace.series.at(i);
    if (!bucket.known()) continue;
    if (i == 0 || slots[i].after_gap || !trace.series.at(i - 1).known()) segments.emplace_back();
    const long x = std::lround(slots[i].middle() * units_per_position);
    if (trace.shape == Trace::Shape::layer) {
      const long top = y(stacked[i] += bucket.mean());
      segments.back().push_back({x, top, top, top});
    } else {
      segments.back().push_back({x, y(bucket.low), y(bucket.mean()), y(bucket.high)});
    }
  }
  return segments;
}

}  // namespace

std::string draw_traces(const ChartSet& set, const Chart& chart, const Lane& lane) {
  std::string layers;
  std::string lines;
  std::vector<double> stacked;
  for (std::size_t i = 0; i < lane.traces.size(); ++i) {
    const Trace& trace = lane.traces[i];
    const Paths paths = paths_of(segments_of(set, chart, trace, stacked), chart.lane_height * kUnitsPerPixel);
    const auto element = [&](std::string_view part, const std::string& path) {
      return fmt::format("<path class=\"{} {}\" data-trace=\"{}\" d=\"{}\"/>\n", part, trace.color, i, path);
    };
    if (trace.shape == Trace::Shape::layer) {
      // Each is filled down to the bottom and lies behind the one before, so that no seam shows between them.
      layers.insert(0, element("layer", paths.area));
      continue;
    }
    if (trace.shape == Trace::Shape::area) lines += element("area", paths.area);
    lines += element("band", paths.band) + element("line", paths.line);
  }
  return layers + lines;
}

}  // namespace gpuvane::charts
