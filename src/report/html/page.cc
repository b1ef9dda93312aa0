#include "report/html/page.h"

#include "report/assets.h"
#include "report/charts/chart_svg.h"
#include "report/html/chart_data.h"
#include "text/escape.h"

namespace gpuvane::html {
namespace {

// The size that a page aims to stay under. The readings for zooming get whatever the rest of the page leaves of it.
constexpr std::size_t kPageBytes = 2'800'000;

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; )"
                                   R"(script-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="gpuvane">
)";

// These are hidden until the script has made them work.
constexpr std::string_view kControls = R"(<span id="hint" hidden>Hover for values, drag to zoom.</span>)";
constexpr std::string_view kOverlays = R"(<div id="cursor" hidden></div><div id="tooltip" hidden></div>
<div id="zoom" hidden><span></span><button type="button">Show the whole run</button></div>
)";

std::string figure(const charts::ChartSet& set, const charts::Chart& chart) {
  std::string legend;
  for (const auto& [color, text] : chart.legend) legend += legend_item(color, text);
  const charts::Drawing drawing = charts::draw_chart(set, chart);
  return fmt::format(R"(<figure id="{0}">
<figcaption><h3>{1}</h3>{2}<ul class="legend">{3}</ul></figcaption>
<div class="frame"><svg class="chart" width="100%" height="{4}" role="img" aria-label="{1} over time">
{5}</svg></div>
</figure>
)",
                     chart.id, chart.title, element("span", charts::scale_note(chart), "note"), legend, drawing.height,
                     drawing.svg);
}

std::string timeline(const charts::ChartSet& set) {
  if (set.charts.empty()) return "";
  std::string html =
      fmt::format("<p class=\"note\">{} {}</p>\n<div id=\"charts\">\n", charts::reading_guide(set), kControls);
  for (const charts::Chart& chart : set.charts) html += figure(set, chart);
  return html.append(kOverlays).append("</div>\n");
}

}  // namespace

std::string element(std::string_view name, std::string_view text, std::string_view kind) {
  return fmt::format("<{0}{1}>{2}</{0}>", name, kind.empty() ? "" : fmt::format(" class=\"{}\"", kind),
                     escape_markup(text));
}

std::string section(std::string_view title, const std::string& body_html) {
  return body_html.empty() ? "" : fmt::format("<section>\n{}\n{}</section>\n", element("h2", title), body_html);
}

std::string bullets(const std::vector<std::string>& items) {
  std::string html;
  for (const std::string& item : items) html += element("li", item) + '\n';
  return html.empty() ? "" : fmt::format("<ul class=\"remarks\">\n{}</ul>\n", html);
}

std::string legend_item(std::string_view color, std::string_view text) {
  return fmt::format(R"(<li><i class="swatch {}"></i>{}</li>)", color, escape_markup(text));
}

std::string figures(const std::vector<std::pair<std::string_view, std::string>>& items) {
  std::string html;
  for (const auto& [title, value] : items)
    html += fmt::format("<div>{}{}</div>", element("dt", title), element("dd", value));
  return fmt::format("<dl class=\"figures\">{}</dl>\n", html);
}

std::string render(const PageContent& page, const charts::ChartSet& set) {
  std::string html = fmt::format("{}{}\n<style>\n{}{}</style>\n</head>\n<body>\n", kHead,
                                 element("title", fmt::format("{} · {}", page.title, page.kind)), assets::chart_css(),
                                 assets::page_css());
  html += fmt::format("<header>{}{}{}</header>\n", element("p", fmt::format("gpuvane · {}", page.kind), "kind"),
                      element("h1", page.title), element("p", page.subtitle, "note"));
  html += fmt::format("<main>\n{}{}{}</main>\n", page.above_charts_html,
                      section("Timeline", timeline(set.coarsened(set.columns()))), page.below_charts_html);
  if (!set.charts.empty()) {
    const std::size_t room = kPageBytes - std::min(kPageBytes, html.size() + assets::page_js().size());
    html += fmt::format("<script type=\"application/json\" id=\"data\">{}</script>\n", chart_data(set, room));
    html += fmt::format("<script type=\"module\">\n{}</script>\n", assets::page_js());
  }
  return html + "</body>\n</html>\n";
}

}  // namespace gpuvane::html
