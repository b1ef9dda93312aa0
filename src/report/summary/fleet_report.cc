#include "report/summary/fleet_report.h"

#include <fmt/ranges.h>

#include "model/gpu_selection.h"
#include "report/cells.h"
#include "report/html/page.h"
#include "report/summary/finding_text.h"
#include "report/summary/run_heading.h"
#include "report/summary/summary_report.h"
#include "report/summary/summary_tables.h"
#include "text/escape.h"
#include "text/markdown.h"

namespace gpuvane {
namespace {

// The same thing tends to happen on every node, so the lists of findings and notes are cut short. The JSON has them
// all.
constexpr std::size_t kMostListedFindings = 40;
constexpr std::array<std::string_view, 5> kNodeMeasures{"duration", "avg_utilization", "max_memory", "max_temperature",
                                                        "energy"};

Table node_table(const FleetSummary& fleet) {
  std::vector<Table::Column> columns{{"Node"}, {"GPUs"}, {"Exit"}};
  for (const std::string_view name : kNodeMeasures) columns.push_back({std::string(find_measure(name)->title)});
  Table table(std::move(columns));
  for (const auto& [name, summary] : fleet.nodes) {
    std::vector<std::string> row{name, format_indices(summary.gpu_indices()),
                                 summary.end.exit ? std::to_string(summary.end.exit->status) : std::string(kUnknown)};
    for (const std::string_view key : kNodeMeasures)
      row.push_back(measure_cell(*find_measure(key), take_measure(*find_measure(key), summary)));
    table.add(std::move(row));
  }
  return table;
}

// Its first column reads "node:index".
Table every_gpu_table(const FleetSummary& fleet) {
  Table table = statistics_table({});
  for (const NamedRun& node : fleet.nodes) table.add_rows_of(statistics_table(node.summary), node.name + ':');
  return table;
}

std::vector<std::string> verdict_lines(const FleetSummary& fleet) {
  if (!fleet.straggler) return {"No node stands out in utilization, run time or throttling."};
  const Finding& finding = fleet.straggler->finding;
  std::vector<std::string> lines = finding_sentences(finding);
  lines.insert(lines.begin(), finding.message);
  return lines;
}

std::vector<std::string> event_lines(const FleetSummary& fleet) {
  std::vector<std::string> lines;
  const std::vector<NodeFinding> findings = fleet.findings();
  for (const auto& [node, finding] : std::span(findings).first(std::min(findings.size(), kMostListedFindings))) {
    lines.push_back(fmt::format("{} [{}, {}]", describe(*finding), node->name, severity_name(finding->severity)));
    if (!finding->cause.empty()) lines.back() += ". " + finding->cause;
  }
  if (findings.size() > lines.size())
    lines.push_back(fmt::format("And {} more; --format json lists them all.", findings.size() - lines.size()));
  return lines;
}

std::vector<std::string> fleet_notes(const FleetSummary& fleet) {
  std::map<std::string, std::vector<std::string_view>> nodes_by_note;
  for (const NamedRun& node : fleet.nodes) {
    for (const std::string& note : caveats(node.summary)) nodes_by_note[note].push_back(node.name);
  }
  std::vector<std::string> notes{
      "A report of one node alone has the evidence for its findings, and its phases and processes."};
  for (const auto& [note, nodes] : nodes_by_note) {
    if (notes.size() > kMostListedFindings) break;
    notes.push_back(
        fmt::format("{}: {}", nodes.size() == 1 ? std::string(nodes.front()) : count_of(nodes.size(), "node"), note));
  }
  return notes;
}

}  // namespace

std::string fleet_markdown(const FleetSummary& fleet) {
  using namespace markdown;
  std::vector<std::string> gpus;
  gpus.reserve(fleet.nodes.size());
  for (const NamedRun& node : fleet.nodes)
    gpus.push_back(fmt::format("{} on {}", format_indices(node.summary.gpu_indices()), escape_markdown(node.name)));
  const std::vector<std::string> events = event_lines(fleet);
  return summary_heading(fleet.duration(), fleet.samples(), fmt::to_string(fmt::join(gpus, "; "))) +
         section("Straggler", bullets(verdict_lines(fleet))) + section("Nodes", spaced(node_table(fleet))) +
         section("Statistics per GPU", spaced(every_gpu_table(fleet))) +
         section("Notable Events", events.empty() ? "None.\n" : bullets(events)) +
         section("Notes", bullets(fleet_notes(fleet)));
}

std::string fleet_json(const FleetSummary& fleet) {
  return format_json_document([&](JsonWriter& json) {
    json.seconds("duration_s", fleet.duration());
    json.integer("samples", fleet.samples());
    json.string_or_null("straggler", fleet.straggler ? fleet.nodes[fleet.straggler->node].name : "");
    json.objects("findings", fleet.findings(), [&](const NodeFinding& found) {
      json.string_or_null("node", found.node->name);
      write_finding(json, *found.finding);
    });
    json.objects("nodes", fleet.nodes, [&](const NamedRun& node) {
      json.string_or_null("node", node.name);
      write_summary_members(json, node.summary);
    });
  });
}

std::string fleet_html(const FleetSummary& fleet, std::span<const charts::ChartedRun> charted) {
  std::string subtitle = count_of(fleet.nodes.size(), "node");
  if (charted.size() < fleet.nodes.size()) subtitle += fmt::format(", of which the charts show {}", charted.size());
  return html::render({.kind = "GPU report",
                       .title = run_title(fleet.nodes.front().summary, "A job on several nodes"),
                       .subtitle = subtitle,
                       .above_charts_html = html::section("Straggler", html::bullets(verdict_lines(fleet))) +
                                            html::section("Findings", html::bullets(event_lines(fleet))),
                       .below_charts_html = html::section("Nodes", node_table(fleet).html()) +
                                            html::section("Statistics per GPU", every_gpu_table(fleet).html()) +
                                            html::section("Notes", html::bullets(fleet_notes(fleet)))},
                      charts::overlay_runs(charted));
}

}  // namespace gpuvane
