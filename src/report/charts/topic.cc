#include "report/charts/topic.h"

#include "base/units.h"

namespace gpuvane::charts {
namespace {

constexpr int kThinnestLane = 16;

Scale scale_for(const Topic& topic, const std::vector<Lane>& lanes, const Bucket& readings) {
  double high = topic.unit == "%" ? std::max(100.0F, readings.high) : readings.high;
  // The scale includes a limit only if that is near the readings, which would otherwise be squeezed flat.
  for (const Lane& lane : lanes) {
    if (lane.limit && *lane.limit <= 4 * readings.high) high = std::max(high, *lane.limit);
  }
  return enclosing_scale(topic.starts_at_zero ? 0 : readings.low, high, topic.unit);
}

void add_limit_to_legend(Chart& chart) {
  const auto& lanes = chart.lanes;
  if (std::ranges::none_of(lanes, [](const Lane& lane) { return lane.limit.has_value(); })) return;
  const bool is_common = std::ranges::all_of(lanes, [&](const Lane& lane) { return lane.limit == lanes[0].limit; });
  std::string text(chart.limit_name);
  if (is_common) text += ' ' + with_unit(lanes[0].limit, chart.unit);
  if (is_common && *lanes[0].limit > chart.scale.top()) text += " (above the chart)";
  chart.legend.push_back({"limit", text});
}

}  // namespace

Lane lane_of(const Topic& topic, std::string label, const Series& series) {
  const Bucket all = series.whole();
  std::string readout(kUnknown);
  if (all.known()) {
    readout = topic.reads_peak ? "peak " + with_unit(all.high, topic.unit) : "avg " + with_unit(all.mean(), topic.unit);
  }
  return {.label = std::move(label),
          .readout = readout,
          .traces = {{.shape = topic.starts_at_zero ? Trace::Shape::area : Trace::Shape::line,
                      .name = std::string(topic.title),
                      .color = std::string(topic.id),
                      .series = series}}};
}

void add_chart(ChartSet& set, const Topic& topic, std::vector<Lane> lanes, std::vector<LegendEntry> legend) {
  Bucket readings;
  for (const Lane& lane : lanes) {
    for (const Trace& trace : lane.traces) readings.merge(trace.series.whole());
  }
  if (!readings.known()) return;
  set.charts.push_back(
      {.id = topic.id,
       .title = topic.title,
       .unit = topic.unit,
       .limit_name = topic.limit_name,
       .scale = scale_for(topic, lanes, readings),
       .lane_height = std::clamp(topic.room / static_cast<int>(lanes.size()), kThinnestLane, topic.tallest_lane),
       .lanes = std::move(lanes),
       .legend = std::move(legend)});
  add_limit_to_legend(set.charts.back());
}

}  // namespace gpuvane::charts
