#include "report/charts/chart_svg.h"

#include <cmath>
#include <utility>

#include "base/text.h"
#include "base/units.h"
#include "report/charts/topic.h"
#include "report/charts/trace_svg.h"
#include "text/escape.h"

namespace gpuvane::charts {
namespace {

// In pixels.
constexpr int kMarginTop = 12;
constexpr int kPhaseNamesHeight = 17;
constexpr int kPhaseRowHeight = 21;
constexpr int kTickLabelsHeight = 24;
constexpr int kLeastHeightForEnds = 56;  // to label the top and the bottom of a lane
constexpr int kBadgeSpacing = 18;

constexpr std::size_t kLongestPhaseName = 60;
constexpr double kNarrowestNamed = 0.03;  // a phase's share of the axis

std::string percent(double share) { return format_number(100 * share, 2) + '%'; }

// The attributes that place an element from one position to another. html/plot.js moves whatever has them.
std::string spanning(const ChartSet& set, double from, double to) {
  constexpr double kNarrowest = 0.001;  // an <svg> of no width is not drawn
  return fmt::format(R"(x="{}" width="{}" data-from="{}" data-to="{}")", percent(from / set.length()),
                     percent(std::max((to - from) / set.length(), kNarrowest)), format_number(from), format_number(to));
}

std::string rule(std::string_view kind, double y) {
  return fmt::format(R"(<line class="{0}" x2="100%" y1="{1}" y2="{1}"/>)", kind, format_number(y, 1));
}

std::string left_label(std::string_view kind, double y, std::string_view text) {
  return fmt::format(R"(<text class="{}" x="-12" y="{}" dy=".35em">{}</text>)", kind, format_number(y, 1),
                     escape_markup(text));
}

std::string draw_phases(const ChartSet& set, int height, bool with_names) {
  std::string svg;
  for (std::size_t i = 0; i < set.phases.size(); ++i) {
    const Stretch& phase = set.phases[i];
    const std::string name = escape_markup(ellipsize(phase.name, kLongestPhaseName));
    svg += fmt::format(R"(<svg class="phase{}{}" {} height="{}"><rect width="100%" height="100%"/><line y2="100%"/>)",
                       i % 2 == 0 ? "" : " alternate",
                       phase.to - phase.from < kNarrowestNamed * set.length() ? " narrow" : "",
                       spanning(set, phase.from, phase.to), height);
    if (with_names) svg += fmt::format(R"(<text x="6" y="14">{}</text>)", name);
    svg += "</svg>\n";
  }
  return svg;
}

std::string draw_phase_row(const ChartSet& set, const PhaseRow& row, int y) {
  constexpr std::size_t kLongestRunName = 15;
  constexpr int kBarHeight = kPhaseRowHeight - 3;
  std::string svg;
  for (const Stretch& phase : row.phases) {
    const std::string name = escape_markup(ellipsize(phase.name, kLongestPhaseName));
    svg += fmt::format(R"(<svg class="phase-bar{0}" {1} y="{2}" height="{3}"><title>{4}</title>)"
                       R"(<g class="{5}"><rect width="100%" height="100%"/><line y2="100%"/></g>)"
                       R"(<text x="6" y="50%" dy=".35em">{4}</text></svg>)",
                       phase.to - phase.from < kNarrowestNamed * set.length() ? " narrow" : "",
                       spanning(set, phase.from, phase.to), y, kBarHeight, name, row.color);
  }
  if (&row == &set.phase_rows.front()) svg += left_label("value", y + kBarHeight / 2.0, "Phases");
  return svg +
         fmt::format(R"(<text class="readout" x="100%" dx="12" y="{}" dy=".35em">{}</text>)", y + kBarHeight / 2,
                     escape_markup(ellipsize(row.run, kLongestRunName))) +
         '\n';
}

std::string draw_ticks(const ChartSet& set, int y) {
  std::string svg = fmt::format(R"svg(<g class="ticks" transform="translate(0 {}.5)">)svg", y);
  for (const Tick& tick : time_ticks(set.length(), set.is_timed)) {
    svg += fmt::format(R"(<g><line x1="{0}" x2="{0}" y2="4"/><text x="{0}" y="17">{1}</text></g>)",
                       percent(tick.at / set.length()), tick.label);
  }
  return svg + "</g>\n";
}

std::string draw_grid(const Chart& chart) {
  const bool is_alone = chart.lanes.size() == 1;
  const double height = chart.lane_height;
  std::string svg;
  for (const Tick& tick : chart.scale.ticks) {
    const double y = (1 - chart.scale.share(tick.at)) * height;
    const bool is_end = tick.at == chart.scale.bottom() || tick.at == chart.scale.top();
    if (is_alone || is_end) svg += rule(tick.at == chart.scale.bottom() ? "baseline" : "grid", std::round(y) + 0.5);
    if (is_alone) {
      svg += left_label("value", y, tick.label);
    } else if (is_end && height >= kLeastHeightForEnds) {
      svg += left_label("value", std::clamp(y, 4.0, height - 4), tick.label);
    }
  }
  return svg;
}

std::string draw_flags(const ChartSet& set, const Lane& lane, int height) {
  std::string svg;
  double free_from = 0;  // the first pixel that no badge has taken
  for (const Flag& flag : lane.flags) {
    const double x = flag.from / set.length() * kPlotWidth;
    const double shift = std::max(free_from - x, 0.0);
    free_from = x + shift + kBadgeSpacing;
    svg += fmt::format(R"(<svg class="flag {0}" {1} height="{2}"><rect class="tint" width="100%" height="100%"/>)"
                       R"(<rect y="-4" width="100%" height="2"/><line x1="100%" x2="100%" y1="-7" y2="1"/>)"
                       R"(<circle cx="{3}" cy="-3" r="8"/>)"
                       R"(<text x="{3}" y="-3" dy=".35em">{4}</text></svg>)",
                       severity_name(flag.severity), spanning(set, flag.from, flag.to), height, format_number(shift, 0),
                       flag.number);
  }
  return svg;
}

std::string draw_lane(const ChartSet& set, const Chart& chart, const Lane& lane, int y) {
  const int height = chart.lane_height;
  std::string svg = fmt::format("<g class=\"lane\" transform=\"translate(0 {})\">{}\n", y, draw_grid(chart));
  svg += fmt::format(R"(<svg class="plot" width="100%" height="{}" viewBox="0 0 {} {}" preserveAspectRatio="none">)",
                     height, kPlotWidth * kUnitsPerPixel, height * kUnitsPerPixel);
  svg += '\n' + draw_traces(set, chart, lane) + "</svg>";
  if (lane.limit && *lane.limit <= chart.scale.top()) {
    svg += rule("limit", std::round((1 - chart.scale.share(*lane.limit)) * height) + 0.5);
  }
  if (chart.lanes.size() > 1) svg += left_label("label", height / 2.0, lane.label);
  svg += fmt::format(R"(<text class="readout" x="100%" dx="12" y="{}" dy=".35em">{}</text>)", height / 2, lane.readout);
  return svg + draw_flags(set, lane, height) + "</g>\n";
}

}  // namespace

Drawing draw_chart(const ChartSet& set, const Chart& chart) {
  // The phases are named on the first chart, and again on charts of several lanes, where the first may be out of sight.
  const bool names_phases = !set.phases.empty() && (&chart == &set.charts.front() || chart.lanes.size() > 1);
  const int gap = std::clamp(chart.lane_height / 4, 4, 14);
  int y = kMarginTop + (names_phases ? kPhaseNamesHeight : 0) - gap;
  std::string lanes;
  if (!set.phase_rows.empty() && (&chart == &set.charts.front() || chart.id == kMemory.id)) {
    y += gap - kMarginTop;
    for (const PhaseRow& row : set.phase_rows) lanes += draw_phase_row(set, row, std::exchange(y, y + kPhaseRowHeight));
    y += kMarginTop + 2 - gap;
  }
  for (const Lane& lane : chart.lanes) {
    lanes += draw_lane(set, chart, lane, y + gap);
    y += gap + chart.lane_height;
  }
  return {draw_phases(set, y, names_phases) + lanes + draw_ticks(set, y), y + kTickLabelsHeight};
}

std::string scale_note(const Chart& chart) {
  if (chart.lanes.size() == 1 || chart.lane_height >= kLeastHeightForEnds) return "";
  return fmt::format("each row {} to {}", chart.scale.ticks.front().label, chart.scale.ticks.back().label);
}

std::string reading_guide(const ChartSet& set) {
  const bool is_merged = std::ranges::any_of(set.axes, [](const TimeAxis& axis) {
    return std::ranges::any_of(axis.slots(), [](const Slot& slot) { return slot.samples > 1; });
  });
  return fmt::format("{} since the first sample.{}", set.is_timed ? "Time" : "Samples",
                     is_merged ? " Lines are means; the band around them holds every reading." : "");
}

}  // namespace gpuvane::charts
