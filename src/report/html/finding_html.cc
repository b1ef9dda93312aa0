#include "report/html/finding_html.h"

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "report/html/page.h"
#include "report/summary/finding_text.h"
#include "report/summary/summary_tables.h"
#include "text/escape.h"

namespace gpuvane {
namespace {

// A bar for each line of the user's code, as long as its share of the waiting time.
std::string waiting_lines(const Finding& finding) {
  std::string rows;
  for (const LineShare& line : finding.lines) {
    const double share = std::clamp(line.share, 0.0, 1.0);
    rows += fmt::format(R"(<tr><td class="number">{}</td><td class="bar"><i style="width: {}%"></i></td>)"
                        R"(<td title="{}">{}</td></tr>)",
                        describe_share(share), format_number(100 * share, 1), escape_markup(line.frame.file),
                        html::element("code", describe_frame(line.frame)));
  }
  if (rows.empty()) return "";
  return fmt::format(R"({}<dd><table class="lines">{}</table></dd>)", html::element("dt", "Waiting time by line"),
                     rows);
}

// Advice has its commands between backticks. The other parts may quote a job's output, whose backticks stay as they
// are.
std::string advice_item(std::string_view advice) {
  const auto pieces = split(advice, '`');
  if (pieces.size() % 2 == 0) return html::element("dd", advice);
  std::string html;
  for (std::size_t i = 0; i < pieces.size(); ++i)
    html += i % 2 == 1 ? html::element("code", pieces[i]) : escape_markup(pieces[i]);
  return "<dd>" + html + "</dd>";
}

}  // namespace

std::string finding_item(const Finding& finding, std::size_t number, const charts::RunSeries& series) {
  std::string html = fmt::format(R"(<li id="finding-{0}"><span class="badge {1}">{0}</span><h3>{2}</h3>)", number,
                                 severity_name(finding.severity), escape_markup(finding.message));
  std::string when = describe_moment(finding.span.start);
  if (finding.count > 1) when += " · " + describe_repeats(finding);
  html += fmt::format(R"(<p class="note"><b class="{0}">{0}</b> · {1} · {2})"
                      R"(<a href="#{3}" data-zoom="{4} {5}">Show in the chart</a></p><dl>)",
                      severity_name(finding.severity), kind_name(finding.kind), escape_markup(when),
                      charts::chart_for(finding.kind), series.position_of(finding.span.start),
                      series.position_of(finding.span.end));
  for (const auto& [label, text] : finding_parts(finding))
    html += html::element("dt", label) + (text == finding.advice ? advice_item(text) : html::element("dd", text));
  return html + waiting_lines(finding) + "</dl></li>\n";
}

std::string finding_list(const std::string& open_html, const std::string& folded_html, std::string_view folded_title) {
  const auto list = [](const std::string& items) { return fmt::format("<ol class=\"findings\">\n{}</ol>\n", items); };
  if (folded_html.empty()) return list(open_html);
  return fmt::format("{}<details>{}\n{}</details>\n", list(open_html), html::element("summary", folded_title),
                     list(folded_html));
}

}  // namespace gpuvane
