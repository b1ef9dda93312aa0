#include "report/cells.h"
#include "report/html/page.h"
#include "report/usage/holder_chart.h"
#include "report/usage/usage_report.h"
#include "report/usage/usage_tables.h"

namespace gpuvane {

std::string usage_html(const UsageReport& report) {
  const UsageTotals totals = report.totals();
  const std::string headline = html::figures(
      {{"GPU-hours", hours_cell(report.observed_percent() > 0 ? std::optional(totals.gpu_hours) : std::nullopt)},
       {"Held idle", hours_cell(totals.idle_gpu_hours)},
       {"Energy", energy_cell(totals.energy_j)},
       {"Observed", observed_cell(report.observed_percent())}});
  const Table idle = idle_holders_table(report);
  const std::string idle_html = idle.empty() ? html::element("p", describe_no_idle_holders(report)) : idle.html();
  return html::render({.kind = "GPU usage",
                       .title = usage_title(report),
                       .subtitle = describe_window(report.window),
                       .above_charts_html = headline + html::section("Who held which card", holder_charts(report)),
                       .below_charts_html = html::section("Users", usage_by_user_table(report).html()) +
                                            html::section("Who holds an idle card now", idle_html) +
                                            html::section("Cards", usage_by_card_table(report).html()) +
                                            html::section("Notes", html::bullets(usage_notes(report)))},
                      {});
}

}  // namespace gpuvane
