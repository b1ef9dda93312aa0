#include "base/text.h"
#include "report/cells.h"
#include "report/html/page.h"
#include "report/summary/finding_text.h"
#include "report/summary/job_tables.h"
#include "report/summary/probe_report.h"
#include "report/summary/run_heading.h"
#include "report/summary/summary_charts.h"
#include "report/summary/summary_tables.h"
#include "text/escape.h"

namespace gpuvane {
namespace {

// Only the first few findings are shown unfolded, so that the charts stay near the top. More are if they are serious.
constexpr std::size_t kLeastOpenFindings = 3;
constexpr std::size_t kMostOpenFindings = 6;

std::string figure(std::string_view title, std::string_view value) {
  return fmt::format("<div>{}{}</div>", html::element("dt", title), html::element("dd", value));
}

std::string headline_figures(const Summary& summary) {
  std::string html;
  for (const auto& [name, title] : {std::pair("duration", "Duration"), std::pair("avg_utilization", "Mean utilization"),
                                    std::pair("max_memory", "Peak memory"), std::pair("energy", "Energy")}) {
    const Measure& measure = *find_measure(name);
    if (const auto value = take_measure(measure, summary)) html += figure(title, measure_cell(measure, value));
  }
  html += figure("Samples", std::to_string(summary.samples));
  if (summary.end.exit) html += figure("Exit status", std::to_string(summary.end.exit->status));
  return fmt::format("<dl class=\"figures\">{}</dl>\n", html);
}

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
    html += html::element("dt", label) + html::element("dd", text);
  return html + waiting_lines(finding) + "</dl></li>\n";
}

std::string findings(const Summary& summary, const charts::RunSeries& series) {
  const std::size_t count = summary.findings.size();
  if (count == 0) return html::element("p", caveats(summary).empty() ? "None." : "None, but see the notes at the end.");
  const auto list = [&](std::size_t from, std::size_t to) {
    std::string items;
    for (std::size_t i = from; i < to; ++i) items += finding_item(summary.findings[i], i + 1, series);
    return fmt::format("<ol class=\"findings\">\n{}</ol>\n", items);
  };
  const std::size_t serious = count - std::ranges::count(summary.findings, Severity::info, &Finding::severity);
  const std::size_t open = std::clamp(serious, kLeastOpenFindings, kMostOpenFindings);
  if (count <= open + 1) return list(0, count);
  return fmt::format("{}<details>{}\n{}</details>\n", list(0, open),
                     html::element("summary", count_of(count - open, "more finding")), list(open, count));
}

}  // namespace

std::string summary_html(const Summary& summary, const charts::RunSeries& series, std::string_view source) {
  return html::render(
      {.kind = "GPU report",
       .title = run_title(summary, source),
       .subtitle = run_subtitle(summary),
       .above_charts_html = headline_figures(summary) + html::section("Findings", findings(summary, series)),
       .below_charts_html =
           html::section("Statistics per GPU", statistics_table(summary).html()) +
           html::section("Activity", activity_table(summary).html()) +
           html::section("Phases", phase_table(summary).html()) +
           html::section("Temperature, power and energy", power_table(summary).html()) +
           html::section("The command", html::bullets(command_remarks(summary)) + command_table(summary).html()) +
           html::section("Memory inside the job", allocator_table(summary).html()) +
           html::section("The job on the host",
                         html::bullets(job_remarks(summary)) + job_process_table(summary).html()) +
           html::section("Processes", process_table(summary).html()) +
           html::section("Notes", html::bullets(caveats(summary)))},
      charts::chart_run(summary, series));
}

}  // namespace gpuvane
