#include "base/text.h"
#include "report/assets.h"
#include "report/charts/chart_svg.h"
#include "report/charts/trace_svg.h"
#include "report/summary/run_heading.h"
#include "report/summary/summary_charts.h"
#include "text/escape.h"

namespace gpuvane {
namespace {

// In pixels.
constexpr int kMargin = 24;
constexpr int kPlotLeft = 92;
constexpr int kWidth = kPlotLeft + charts::kPlotWidth + 136;
constexpr int kLineHeight = 20;
constexpr int kCharacterWidth = 7;  // a generous guess, since the viewer picks the font

constexpr std::size_t kLongestLine = (kWidth - 2 * kMargin) / kCharacterWidth;

// SVG does no layout of its own, so this keeps track of the height and puts each thing under the one before.
class SvgSheet {
 public:
  void skip(int pixels) { y_ += pixels; }

  void write(std::string_view kind, std::string_view text, int indent = 0) {
    y_ += kLineHeight;
    svg_ += fmt::format("<text class=\"{}\" x=\"{}\" y=\"{}\">{}</text>\n", kind, kMargin + indent, y_,
                        escape_markup(ellipsize(text, kLongestLine)));
  }

  void write_finding(std::size_t number, const Finding& finding) {
    write("finding", finding.message, 24);
    svg_ += fmt::format(R"svg(<g class="flag {}" transform="translate({} {})"><circle r="8"/>)svg"
                        R"(<text dy=".35em">{}</text></g>)",
                        severity_name(finding.severity), kMargin + 8, y_ - 4, number);
  }

  void write_legend(const std::vector<charts::LegendEntry>& legend) {
    int x = kWidth;
    for (const auto& [color, text] : legend) {
      const int width = 28 + kCharacterWidth * static_cast<int>(display_width(text));
      if (x + width > kWidth) {
        x = kPlotLeft;
        y_ += kLineHeight;
      }
      svg_ += color == "limit"
                  ? fmt::format(R"(<line class="limit" x1="{0}" x2="{1}" y1="{2}" y2="{2}"/>)", x, x + 11, y_ - 4)
                  : fmt::format(R"(<rect class="{}" fill="currentColor" x="{}" y="{}" width="10" height="10"/>)", color,
                                x, y_ - 9);
      svg_ += fmt::format("<text x=\"{}\" y=\"{}\">{}</text>\n", x + 16, y_, escape_markup(text));
      x += width;
    }
  }

  void place(const charts::Drawing& drawing) {
    svg_ += fmt::format("<svg x=\"{}\" y=\"{}\" width=\"{}\" height=\"{}\" overflow=\"visible\">\n{}</svg>\n",
                        kPlotLeft, y_ + 6, charts::kPlotWidth, drawing.height, drawing.svg);
    y_ += 6 + drawing.height;
  }

  std::string document(std::string_view title) const {
    return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" class="chart sheet" width="{0}" height="{1}" viewBox="0 0 {0} {1}">
<title>{2}</title>
<style>
{3}{4}</style>
<rect class="paper" width="100%" height="100%"/>
{5}</svg>
)",
                       kWidth, y_ + kMargin, escape_markup(title), assets::chart_css(), assets::sheet_css(), svg_);
  }

 private:
  std::string svg_;
  int y_ = kMargin;
};

}  // namespace

std::string summary_svg(const Summary& summary, const charts::RunSeries& series, std::string_view source) {
  const charts::ChartSet detailed = charts::chart_run(summary, series);
  const charts::ChartSet set = detailed.coarsened(detailed.columns());
  const std::string title = run_title(summary, source);

  SvgSheet sheet;
  sheet.write("title", title);
  sheet.write("note", run_subtitle(summary));
  sheet.skip(8);
  for (std::size_t i = 0; i < summary.findings.size(); ++i) sheet.write_finding(i + 1, summary.findings[i]);
  for (const charts::Chart& chart : set.charts) {
    const std::string note = charts::scale_note(chart);
    sheet.skip(12);
    sheet.write("heading", note.empty() ? std::string(chart.title) : fmt::format("{}, {}", chart.title, note));
    sheet.write_legend(chart.legend);
    sheet.place(charts::draw_chart(set, chart));
  }
  sheet.write("note", set.charts.empty() ? "The run has no readings to draw." : charts::reading_guide(set));
  return sheet.document(title);
}

}  // namespace gpuvane
