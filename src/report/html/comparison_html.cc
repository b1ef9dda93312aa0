#include <fmt/ranges.h>

#include "base/text.h"
#include "report/compare/comparison_report.h"
#include "report/html/page.h"
#include "report/summary/run_heading.h"

namespace gpuvane {
namespace {

std::string findings(const Comparison& comparison) {
  const Table counts = finding_comparison_table(comparison);
  return counts.empty() ? html::element("p", "None.") + '\n'
                        : counts.html() + html::bullets(serious_findings(comparison));
}

}  // namespace

std::string comparison_html(const Comparison& comparison, std::span<const charts::RunSeries> series) {
  std::vector<charts::ChartedRun> runs;
  std::vector<std::string_view> names;
  for (const NamedRun& run : comparison.runs) {
    runs.push_back({run.name, &run.summary, &series[runs.size()]});
    names.push_back(run.name);
  }
  const charts::ChartSet set = charts::overlay_runs(runs);
  std::vector<std::string> notes = comparison_caveats(comparison);
  if (set.axes.size() < runs.size()) notes.emplace_back("The charts leave out logs without times; try --interval.");

  return html::render(
      {.kind = "Run comparison",
       .title = ellipsize(fmt::to_string(fmt::join(names, " vs ")), kLongestTitle),
       .subtitle = fmt::format("Changes are from {}.", names.front()),
       .above_charts_html = html::section("Measures", comparison_table(comparison).html() + html::bullets(notes)) +
                            html::section("Findings", findings(comparison)),
       .below_charts_html = html::section("Phases", phase_comparison_table(comparison).html())},
      set);
}

}  // namespace gpuvane
