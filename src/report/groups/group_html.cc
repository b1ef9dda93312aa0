#include <algorithm>
#include <cmath>

#include "report/charts/scale.h"
#include "report/groups/group_tables.h"
#include "report/html/page.h"
#include "text/escape.h"

namespace gpuvane {
namespace {

constexpr int kDotChartTop = 8;
constexpr int kDotChartHeight = 130;
constexpr int kIntervalRowHeight = 24;
constexpr int kAxisHeight = 22;

// Round numbers around a range of any size, even none. The ticks have no labels.
charts::Scale scale_around(double low, double high) {
  const double least = std::max(std::abs(high) / 50, low == 0 && high == 0 ? 1 : 1e-100);
  const double padding = std::max(least - (high - low), 0.0) / 2;
  low = low >= 0 ? std::max(low - padding, 0.0) : low - padding;
  high += padding;
  // enclosing_scale() takes no step below 1.
  const double factor = std::pow(10.0, 1 - std::floor(std::log10(high - low)));
  charts::Scale scale = charts::enclosing_scale(low * factor, high * factor, "");
  for (charts::Tick& tick : scale.ticks) tick = {tick.at / factor};
  return scale;
}

std::string group_figure(std::string_view title, const std::string& legend_html, int height, const std::string& svg) {
  return fmt::format(R"(<figure><figcaption>{}<ul class="legend">{}</ul></figcaption>
<div class="frame"><svg class="chart" width="100%" height="{}" role="img" aria-label="{}">
{}</svg></div></figure>
)",
                     html::element("h3", title), legend_html, height, escape_markup(title), svg);
}

std::string group_legend(const GroupComparison& all) {
  std::string legend;
  for (std::size_t group = 0; group < all.groups.size() && all.groups.size() > 1; ++group) {
    legend += html::legend_item(charts::palette_color(group), short_label(all, group));
  }
  return legend;
}

// Where each run of each group stands among all the runs: in the order in which they were made, if that is known.
std::vector<std::vector<double>> run_positions_percent(const GroupComparison& all) {
  std::vector<std::tuple<double, std::size_t, std::size_t>> order;
  std::vector<std::vector<double>> positions;
  for (const RunGroup& group : all.groups) {
    for (std::size_t run = 0; run < group.runs.size(); ++run)
      order.emplace_back(group.runs[run].start_s.value_or(0), positions.size(), run);
    positions.emplace_back(group.runs.size());
  }
  std::ranges::sort(order);
  double place = 0.5;
  for (const auto& [start, group, run] : order)
    positions[group][run] = 100 * place++ / static_cast<double>(order.size());
  return positions;
}

// A dot for each run, and a line at each group's median.
std::string runs_figure(const GroupComparison& all, std::size_t position) {
  std::vector<double> extremes;
  for (const auto& spreads : all.spreads) {
    if (spreads[position]) extremes.insert(extremes.end(), {spreads[position]->min, spreads[position]->max});
  }
  if (extremes.empty()) return "";
  const GroupMeasure& measure = all.measures[position];
  const charts::Scale scale = scale_around(std::ranges::min(extremes), std::ranges::max(extremes));
  const auto y = [&](double value) { return kDotChartTop + kDotChartHeight * (1 - scale.share(value)); };

  std::string svg;
  for (const charts::Tick& tick : scale.ticks) {
    svg += fmt::format(R"(<line class="grid" x2="100%" y1="{0:.1f}" y2="{0:.1f}"/>)"
                       R"(<text class="value" x="-8" y="{0:.1f}" dy="4">{1}</text>)"
                       "\n",
                       y(tick.at), escape_markup(group_value_text(measure, tick.at, 3)));
  }
  const auto xs = run_positions_percent(all);
  for (std::size_t group = 0; group < all.groups.size(); ++group) {
    if (!all.spreads[group][position]) continue;
    svg += fmt::format(R"(<g class="{0}" fill="currentColor"><line x2="100%" y1="{1:.1f}" y2="{1:.1f}" opacity=".6"/>)",
                       charts::palette_color(group), y(all.spreads[group][position]->median));
    const std::vector<GroupRun>& runs = all.groups[group].runs;
    for (std::size_t run = 0; run < runs.size(); ++run) {
      const auto value = runs[run].values[position];
      if (!value) continue;
      const std::string name =
          runs[run].name.empty() ? fmt::format("{}, run {}", all.label(group), run + 1) : runs[run].name;
      svg += fmt::format(R"(<circle cx="{:.2f}%" cy="{:.1f}" r="{}">{}</circle>)", xs[group][run], y(*value),
                         runs.size() > 100 ? 2 : 4,
                         html::element("title", fmt::format("{}: {}", name, group_value_text(measure, value))));
    }
    svg += "</g>\n";
  }
  return group_figure(measure.title, group_legend(all), 2 * kDotChartTop + kDotChartHeight, svg);
}

// A bar for the interval of each change that was judged, over a band for the margin.
std::string intervals_figure(const GroupComparison& all) {
  std::vector<GroupChange> changes;
  std::ranges::copy_if(all.changes, std::back_inserter(changes),
                       [](const GroupChange& change) { return change.percent && change.why_no_verdict.empty(); });
  if (changes.empty()) return "";
  std::ranges::stable_sort(changes, {}, &GroupChange::measure);
  double low = -2 * all.margin_percent;
  double high = 2 * all.margin_percent;
  for (const GroupChange& change : changes) {
    // One very wide interval must not squeeze the others, so it may run off the edge.
    low = std::min(low, std::max(change.percent->low, change.percent->estimate - 50));
    high = std::max(high, std::min(change.percent->high, change.percent->estimate + 50));
  }
  const charts::Scale scale = scale_around(low, high);
  // The labels of the rows take the left of the figure.
  const auto x = [&](double percent) { return 14 + 86 * scale.share(percent); };
  const int height = kIntervalRowHeight * static_cast<int>(changes.size());

  std::string svg = fmt::format(R"(<rect x="{:.2f}%" width="{:.2f}%" height="{}" fill="currentColor" opacity=".07"/>)",
                                x(-all.margin_percent), x(all.margin_percent) - x(-all.margin_percent), height);
  for (const charts::Tick& tick : scale.ticks) {
    svg += fmt::format(R"(<line class="{0}" x1="{1:.2f}%" x2="{1:.2f}%" y2="{2}"/>)"
                       R"(<g class="ticks"><text x="{1:.2f}%" y="{2}" dy="16">{3}</text></g>)"
                       "\n",
                       tick.at == 0 ? "baseline" : "grid", x(tick.at), height, signed_percent_text(tick.at));
  }
  int y = kIntervalRowHeight / 2;
  for (const GroupChange& change : changes) {
    const std::string label =
        all.measures[change.measure].title + (all.groups.size() > 2 ? ", " + short_label(all, change.group) : "");
    svg += fmt::format(
        R"(<text class="label" x="14%" dx="-12" y="{0}" dy="4">{1}</text><g class="{2}" fill="currentColor">)"
        R"(<line x1="{3:.2f}%" x2="{4:.2f}%" y1="{0}" y2="{0}" stroke-width="3"/><circle cx="{5:.2f}%" cy="{0}" r="5"/>)"
        R"(</g><text class="readout" x="100%" dx="12" y="{0}" dy="4">{6}</text>)"
        "\n",
        y, escape_markup(label), charts::palette_color(change.group), x(change.percent->low), x(change.percent->high),
        x(change.percent->estimate), verdict_name(change.verdict));
    y += kIntervalRowHeight;
  }
  const std::string figure = group_figure(fmt::format("Changes from {}", short_label(all, 0)),
                                          html::legend_item("rest", "Within the margin"), height + kAxisHeight, svg);
  return fmt::format(R"(<div class="intervals">{}</div>)", figure);
}

}  // namespace

html::PageContent group_page(const GroupReport& report) {
  const GroupComparison& all = report.comparison;
  std::string runs = html::element("p", "A dot is a run, in order from left to right, and a line is a median.", "note");
  for (std::size_t measure = 0; measure < all.measures.size(); ++measure) runs += runs_figure(all, measure);
  const std::string result = group_commands_table(all).html() + group_changes_table(all).html() +
                             html::bullets(group_notes(report)) + intervals_figure(all);
  return {.kind = report.kind,
          .title = group_answer(all),
          .subtitle = group_caption(report),
          .above_charts_html = html::section("Result", result) + html::section("Every run", runs),
          .below_charts_html = html::section("Spread", group_spreads_table(all).html())};
}

std::string group_html(const GroupReport& report) { return html::render(group_page(report), {}); }

}  // namespace gpuvane
