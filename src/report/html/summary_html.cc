#include "base/text.h"
#include "report/cells.h"
#include "report/html/finding_html.h"
#include "report/html/page.h"
#include "report/summary/job_tables.h"
#include "report/summary/probe_report.h"
#include "report/summary/run_heading.h"
#include "report/summary/summary_charts.h"
#include "report/summary/summary_tables.h"

namespace gpuvane {
namespace {

// Only the first few findings are shown unfolded, so that the charts stay near the top. More are if they are serious.
constexpr std::size_t kLeastOpenFindings = 3;
constexpr std::size_t kMostOpenFindings = 6;

std::string headline_figures(const Summary& summary) {
  std::vector<std::pair<std::string_view, std::string>> items;
  for (const auto& [name, title] : {std::pair("duration", "Duration"), std::pair("avg_utilization", "Mean utilization"),
                                    std::pair("max_memory", "Peak memory"), std::pair("energy", "Energy")}) {
    const Measure& measure = *find_measure(name);
    if (const auto value = take_measure(measure, summary)) items.emplace_back(title, measure_cell(measure, value));
  }
  items.emplace_back("Samples", std::to_string(summary.samples));
  if (summary.end.exit) items.emplace_back("Exit status", std::to_string(summary.end.exit->status));
  return html::figures(items);
}

std::string findings(const Summary& summary, const charts::RunSeries& series) {
  const std::size_t count = summary.findings.size();
  if (count == 0) return html::element("p", caveats(summary).empty() ? "None." : "None, but see the notes at the end.");
  const auto items = [&](std::size_t from, std::size_t to) {
    std::string html;
    for (std::size_t i = from; i < to; ++i) html += finding_item(summary.findings[i], i + 1, series);
    return html;
  };
  const std::size_t serious = count - std::ranges::count(summary.findings, Severity::info, &Finding::severity);
  std::size_t open = std::clamp(serious, kLeastOpenFindings, kMostOpenFindings);
  if (count <= open + 1) open = count;
  return finding_list(items(0, open), items(open, count), count_of(count - open, "more finding"));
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
           html::section("Instances", instance_table(summary).html()) +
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
