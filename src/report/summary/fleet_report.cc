#include "report/summary/fleet_report.h"

#include <fmt/ranges.h>

#include "model/gpu_selection.h"
#include "report/cells.h"
#include "report/html/page.h"
#include "report/summary/run_heading.h"
#include "report/summary/summary_report.h"
#include "report/summary/summary_tables.h"
#include "text/escape.h"
#include "text/markdown.h"

namespace gpuvane {
namespace {

// On many nodes, the same thing tends to happen on each. The JSON has them all.
constexpr std::size_t kMostListedFindings = 40;
constexpr std::array<std::string_view, 5> kNodeMeasures{"duration", "avg_utilization", "max_memory", "max_temperature",
                                                        "energy"};

Table node_table(const Cluster& cluster) {
  std::vector<Table::Column> columns{{"Node"}, {"GPUs"}, {"Exit"}};
  for (const std::string_view name : kNodeMeasures) columns.push_back({std::string(find_measure(name)->title)});
  Table table(std::move(columns));
  for (const auto& [name, summary] : cluster.nodes) {
    std::vector<std::string> row{name, format_indices(summary.gpu_indices()),
                                 summary.end.exit ? std::to_string(summary.end.exit->status) : std::string(kUnknown)};
    for (const std::string_view key : kNodeMeasures)
      row.push_back(measure_cell(*find_measure(key), take_measure(*find_measure(key), summary)));
    table.add(std::move(row));
  }
  return table;
}

// Its first column reads "node:index".
Table every_gpu_table(const Cluster& cluster) {
  Table table = statistics_table({});
  for (const NamedRun& node : cluster.nodes) table.add_rows_of(statistics_table(node.summary), node.name + ':');
  return table;
}

std::vector<std::string> verdict_lines(const Cluster& cluster) {
  if (!cluster.straggler) return {"No node stands out in utilization, run time or throttling."};
  const Finding& finding = cluster.straggler->finding;
  return {finding.message, "Evidence: " + finding.evidence, "Try: " + finding.advice};
}

std::vector<std::string> event_lines(const Cluster& cluster) {
  std::vector<std::string> lines;
  const std::vector<NodeFinding> findings = cluster.findings();
  for (const auto& [node, finding] : std::span(findings).first(std::min(findings.size(), kMostListedFindings))) {
    lines.push_back(fmt::format("{} [{}, {}]", describe(*finding), node->name, severity_name(finding->severity)));
  }
  if (findings.size() > lines.size())
    lines.push_back(fmt::format("And {} more; --format json lists them all.", findings.size() - lines.size()));
  return lines;
}

std::vector<std::string> cluster_notes(const Cluster& cluster) {
  std::map<std::string, std::vector<std::string_view>> nodes_by_note;
  for (const NamedRun& node : cluster.nodes) {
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

std::string cluster_markdown(const Cluster& cluster) {
  using namespace markdown;
  std::vector<std::string> gpus;
  gpus.reserve(cluster.nodes.size());
  for (const NamedRun& node : cluster.nodes)
    gpus.push_back(fmt::format("{} on {}", format_indices(node.summary.gpu_indices()), escape_markdown(node.name)));
  const std::vector<std::string> events = event_lines(cluster);
  return summary_heading(cluster.duration(), cluster.samples(), fmt::to_string(fmt::join(gpus, "; "))) +
         section("Straggler", bullets(verdict_lines(cluster))) + section("Nodes", spaced(node_table(cluster))) +
         section("Statistics per GPU", spaced(every_gpu_table(cluster))) +
         section("Notable Events", events.empty() ? "None.\n" : bullets(events)) +
         section("Notes", bullets(cluster_notes(cluster)));
}

std::string cluster_json(const Cluster& cluster) {
  std::string out;
  JsonWriter json(out, JsonWriter::Layout::indented);
  json.object("", [&] {
    json.integer("schema", kJsonSchema);
    json.seconds("duration_s", cluster.duration());
    json.integer("samples", cluster.samples());
    json.text("straggler", cluster.straggler ? cluster.nodes[cluster.straggler->node].name : "");
    json.objects("findings", cluster.findings(), [&](const NodeFinding& found) {
      json.text("node", found.node->name);
      write_finding(json, *found.finding);
    });
    json.objects("nodes", cluster.nodes, [&](const NamedRun& node) {
      json.text("node", node.name);
      write_summary_members(json, node.summary);
    });
  });
  return out;
}

std::string cluster_html(const Cluster& cluster, std::span<const charts::ChartedRun> charted) {
  std::string subtitle = count_of(cluster.nodes.size(), "node");
  if (charted.size() < cluster.nodes.size()) subtitle += fmt::format(", of which the charts show {}", charted.size());
  return html::render({.kind = "GPU report",
                       .title = run_title(cluster.nodes.front().summary, "A job on several nodes"),
                       .subtitle = subtitle,
                       .above_charts_html = html::section("Straggler", html::bullets(verdict_lines(cluster))) +
                                            html::section("Findings", html::bullets(event_lines(cluster))),
                       .below_charts_html = html::section("Nodes", node_table(cluster).html()) +
                                            html::section("Statistics per GPU", every_gpu_table(cluster).html()) +
                                            html::section("Notes", html::bullets(cluster_notes(cluster)))},
                      charts::overlay_runs(charted));
}

}  // namespace gpuvane
