#include "report/compare/recorded_groups_report.h"

#include <algorithm>
#include <map>

#include "report/compare/comparison_charts.h"
#include "report/compare/comparison_report.h"
#include "report/groups/group_tables.h"
#include "report/summary/summary_report.h"
#include "text/markdown.h"

namespace gpuvane {
namespace {

// In how many runs of each group each kind of finding is.
Table findings_by_group(const RecordedGroups& groups) {
  std::vector<Table::Column> columns{{"Finding"}};
  for (std::size_t group = 0; group < groups.firsts.size(); ++group)
    columns.push_back({short_label(groups.verdicts, group)});
  Table table(std::move(columns));
  for (const FindingKindInfo& kind : finding_kinds()) {
    const auto has_it = [&](const ComparedRun& run) {
      return std::ranges::count(run.summary.findings, kind.kind, &Finding::kind) > 0;
    };
    if (std::ranges::none_of(groups.all.runs, has_it)) continue;
    std::vector<std::string> cells{std::string(kind.name)};
    for (std::size_t group = 0; group < groups.firsts.size(); ++group) {
      const auto runs = groups.runs_of(group);
      cells.push_back(fmt::format("in {} of {}", std::ranges::count_if(runs, has_it), count_of(runs.size(), "run")));
    }
    table.add(std::move(cells));
  }
  return table;
}

void write_recorded_members(JsonWriter& json, const RecordedGroups& groups) {
  write_whose_figures(json, groups.all);
  json.objects("runs", groups.all.runs, [&](const ComparedRun& run) {
    const auto position = static_cast<std::size_t>(&run - groups.all.runs.data());
    json.string("name", run.name);
    json.integer("command", std::ranges::upper_bound(groups.firsts, position) - groups.firsts.begin() - 1);
    json.string_or_null("flaw", run.flaw);
    json.objects("findings", run.summary.findings, [&](const Finding& finding) { write_finding(json, finding); });
  });
}

GroupReport report_on(const RecordedGroups& groups) {
  std::vector<std::string> notes = comparison_caveats(groups.all);
  if (groups.is_one_after_another()) {
    notes.emplace_back(
        "The groups were recorded one after another, so a machine that warmed up or grew busier meanwhile looks like a "
        "change. Record them in turns, or use gpuvane bench.");
  }
  return {.comparison = groups.verdicts,
          .kind = "GPU Run Comparison",
          .setting = describe_whose_figures(groups.all),
          .notes = std::move(notes),
          .write_json = [&](JsonWriter& json) { write_recorded_members(json, groups); }};
}

}  // namespace

std::string recorded_groups_markdown(const RecordedGroups& groups) {
  return group_markdown(report_on(groups)) + markdown::section("Findings", markdown::spaced(findings_by_group(groups)));
}

std::string recorded_groups_json(const RecordedGroups& groups) { return group_json(report_on(groups)); }

std::string recorded_groups_html(const RecordedGroups& groups, std::span<const charts::ChartedRun> charted) {
  const GroupReport report = report_on(groups);
  html::PageContent page = group_page(report);
  const std::string choice =
      "The findings and charts below are those of one run from each group: one that failed or was only partly "
      "measured, or else the one of median duration.";
  page.above_charts_html +=
      html::section("Findings", findings_by_group(groups).html() + html::element("p", choice, "note lead-in") +
                                    compared_findings_html(charted));
  return html::render(page, charts::chart_comparison(charted, groups.all.row("max_memory").whose));
}

}  // namespace gpuvane
