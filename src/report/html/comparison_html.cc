#include <algorithm>

#include <fmt/ranges.h>

#include "base/text.h"
#include "report/compare/comparison_charts.h"
#include "report/compare/comparison_report.h"
#include "report/html/finding_html.h"
#include "report/html/page.h"

namespace gpuvane {

std::string compared_findings_html(std::span<const charts::ChartedRun> runs) {
  // The rest are folded, so that the charts stay near the top.
  constexpr std::size_t kMostOpenOfRun = 2;
  std::string open;
  std::string folded;
  std::size_t number = 0;
  std::size_t folded_count = 0;
  for (const charts::ChartedRun& run : runs) {
    std::size_t open_count = 0;
    for (Finding finding : run.summary->findings) {
      finding.message = fmt::format("{}: {}", run.name, finding.message);
      const bool is_open = finding.severity != Severity::info && open_count < kMostOpenOfRun;
      ++(is_open ? open_count : folded_count);
      (is_open ? open : folded) += finding_item(finding, ++number, *run.series);
    }
  }
  if (number == 0) return html::element("p", "None.") + '\n';
  return finding_list(open, folded, count_of(folded_count, open.empty() ? "minor finding" : "more finding"));
}

std::string comparison_html(const Comparison& comparison, std::span<const charts::RunSeries> series) {
  std::vector<charts::ChartedRun> runs;
  runs.reserve(comparison.runs.size());
  for (const ComparedRun& run : comparison.runs) runs.push_back({run.name, &run.summary, &series[runs.size()]});
  const charts::ChartSet set = charts::chart_comparison(runs, comparison.row("max_memory").whose);
  std::vector<std::string> notes = comparison_caveats(comparison);
  if (set.axes.size() < runs.size()) notes.emplace_back("The charts leave out logs without times; try --interval.");

  const std::string measures = comparison_table(comparison).html() +
                               html::element("p", describe_whose_figures(comparison), "note lead-in") +
                               html::bullets(notes);
  return html::render({.kind = "Run comparison",
                       .title = comparison_answer(comparison),
                       .subtitle = std::string(kSingleRunsNote),
                       .above_charts_html = html::section("Measures", measures) +
                                            html::section("Findings", finding_comparison_table(comparison).html() +
                                                                          compared_findings_html(runs)),
                       .below_charts_html = html::section("Phases", phase_comparison_table(comparison).html())},
                      set);
}

}  // namespace gpuvane
