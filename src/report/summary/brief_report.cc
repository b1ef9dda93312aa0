#include "report/summary/brief_report.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "base/duration_text.h"
#include "base/text.h"
#include "model/gpu_selection.h"
#include "report/cells.h"
#include "report/summary/brief_findings.h"
#include "report/summary/finding_text.h"
#include "report/summary/run_heading.h"
#include "report/summary/summary_report.h"
#include "report/summary/summary_tables.h"
#include "text/escape.h"
#include "text/stack_text.h"

namespace gpuvane {
namespace {

constexpr std::size_t kMostBriefLines = 39;
constexpr std::size_t kMostBriefFindings = 16;
constexpr std::size_t kMostBriefNotes = 4;
constexpr std::size_t kLongestBriefText = 400;

constexpr auto kBriefMeasures = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"avg_utilization", "Mean utilization"},
    {"max_memory", "Peak GPU memory"},
    {"energy", "Energy"},
});

std::string brief_text(std::string_view text) { return escape_markdown(ellipsize(text, kLongestBriefText)); }

bool is_any_node_going(const FleetSummary& fleet) {
  return std::ranges::any_of(fleet.nodes, [](const NamedRun& node) { return node.summary.is_still_going; });
}

// The node whose command failed, or else the first.
const Summary& telling_node(const FleetSummary& fleet) {
  const auto failed = std::ranges::find_if(
      fleet.nodes, [](const NamedRun& node) { return node.summary.end.exit && node.summary.end.exit->status != 0; });
  return (failed == fleet.nodes.end() ? fleet.nodes.front() : *failed).summary;
}

std::string describe_outcome(const FleetSummary& fleet) {
  const Summary& run = telling_node(fleet);
  std::size_t gpus = 0;
  for (const NamedRun& node : fleet.nodes) gpus += node.summary.covered_gpus().size();
  std::string where = gpus == 0 ? ", and was seen on no GPU" : " on " + count_of(gpus, "GPU");
  if (fleet.nodes.size() > 1) where += fmt::format(" of {} hosts", fleet.nodes.size());
  const auto duration = fleet.nodes.size() > 1 ? fleet.duration() : run.duration;
  const std::string length = duration ? format_duration(*duration) : count_of(fleet.samples(), "sample");

  if (is_any_node_going(fleet))
    return fmt::format("The run is still going, after {}{}. These are its figures up to now.", length, where);
  if (const auto& exit = run.end.exit) {
    return fmt::format("The command {} with status {} after {}{}.", exit->status == 0 ? "exited" : "failed",
                       exit->status, format_duration(exit->run_time), where);
  }
  return fmt::format("It was monitored for {}{}.{}", length, where,
                     run.start.command.empty() ? "" : " The command had not ended by then.");
}

Whose whose_figure(const Measure& measure, const FleetSummary& fleet) {
  const auto has_own = [&](const NamedRun& node) { return has_jobs_own(measure, node.summary); };
  return std::ranges::all_of(fleet.nodes, has_own) ? Whose::job : Whose::card;
}

std::optional<double> measure_fleet(const Measure& measure, const FleetSummary& fleet) {
  const Whose whose = whose_figure(measure, fleet);
  std::vector<std::optional<double>> values;
  values.reserve(fleet.nodes.size());
  for (const NamedRun& node : fleet.nodes) values.push_back(take_measure(measure, node.summary, whose));
  return combine_values(measure, values);
}

std::string describe_figures(const FleetSummary& fleet) {
  std::vector<std::string> sentences;
  for (const auto& [name, title] : kBriefMeasures) {
    const Measure& measure = *find_measure(name);
    if (const auto value = measure_fleet(measure, fleet)) {
      sentences.push_back(fmt::format("{}: {} ({}).", title, measure_cell(measure, value),
                                      describe_whose(whose_figure(measure, fleet))));
    }
  }
  return fmt::to_string(fmt::join(sentences, " "));
}

// What is said under a finding's verdict, the most needed first.
std::vector<std::string> brief_details(const Finding& finding) {
  std::vector<std::string> details;
  const auto add = [&](std::string_view label, const std::string& text) {
    if (!text.empty()) details.push_back(fmt::format("  - {}: {}\n", label, brief_text(text)));
  };
  add("Cause", finding.cause);
  if (finding.where) add("Where", locate_frame(*finding.where));
  if (finding.severity == Severity::info) return details;
  add("Live tensors", describe_memory_lines(finding.memory_lines));
  add("Suspect ranks", format_indices(finding.suspect_ranks));
  const auto error = std::ranges::find(finding.text_figures, "last_error", &TextFigure::key);
  if (error != finding.text_figures.end()) add("Its last error", error->text.value_or(""));
  add("Try", finding.advice);
  if (finding.cause.empty()) add("Evidence", finding.evidence);
  if (finding.lines.size() > (finding.where ? 1 : 0))
    add("Waiting time by line", describe_waiting_lines(finding.lines));
  return details;
}

std::string brief_verdict(const BriefFinding& found) {
  const Finding& finding = found.worst;
  std::string line = fmt::format("- **{}** ({}): {}", severity_name(finding.severity), kind_name(finding.kind),
                                 brief_text((found.node.empty() ? "" : found.node + ": ") + finding.message));
  if (found.similar > 0)
    line += fmt::format("; {} more like it{}{}", found.similar, found.elsewhere.empty() ? "" : " on ", found.elsewhere);
  return line + '\n';
}

// Every verdict gets its line. What is left of `room` goes first to causes and lines, and then to the other details.
std::string brief_finding_list(const std::vector<BriefFinding>& findings, std::size_t room) {
  room -= findings.size();
  std::vector<std::vector<std::string>> details;
  std::vector<std::size_t> kept;
  for (const BriefFinding& found : findings) {
    details.push_back(brief_details(found.worst));
    const std::size_t needed = (found.worst.cause.empty() ? 0 : 1) + (found.worst.where ? 1 : 0);
    room -= kept.emplace_back(std::min(needed, room));
  }
  std::string text;
  for (std::size_t i = 0; i < findings.size(); ++i) {
    const std::size_t more = std::min(details[i].size() - kept[i], room);
    room -= more;
    details[i].resize(kept[i] + more);
    text += fmt::format("{}{}", brief_verdict(findings[i]), fmt::join(details[i], ""));
  }
  return text;
}

std::vector<std::string> brief_notes(const FleetSummary& fleet) {
  std::vector<std::string> notes;
  for (const NamedRun& node : fleet.nodes) {
    for (const std::string& note : caveats(node.summary)) {
      if (note == kStillGoingNote) continue;  // the outcome says so
      if (notes.size() == kMostBriefNotes) {
        notes.back() = "The full report has more notes on what limits these figures.";
        return notes;
      }
      notes.push_back(fleet.nodes.size() > 1 ? fmt::format("{}: {}", node.name, note) : note);
    }
  }
  return notes;
}

}  // namespace

std::string brief_markdown(const FleetSummary& fleet) {
  std::string head = fmt::format("## {}\n\n{}\n", brief_text(run_title(fleet.nodes.front().summary, "GPU report")),
                                 describe_outcome(fleet));
  if (const std::string figures = describe_figures(fleet); !figures.empty()) head += figures + '\n';
  head += '\n';

  const BriefFindings findings = choose_brief_findings(fleet, kMostBriefFindings);
  std::string foot = findings.shown.empty() ? "No findings.\n" : "";
  if (findings.left_out > 0)
    foot = fmt::format("- The full report has {}.\n", count_of(findings.left_out, "more finding"));
  for (const std::string& note : brief_notes(fleet)) foot += fmt::format("- Note: {}\n", brief_text(note));

  const auto used = static_cast<std::size_t>(std::ranges::count(head + foot, '\n'));
  return head + brief_finding_list(findings.shown, kMostBriefLines - used) + foot;
}

std::string brief_json(const FleetSummary& fleet) {
  const BriefFindings findings = choose_brief_findings(fleet, kMostBriefFindings);
  const Summary& run = telling_node(fleet);
  std::string out;
  JsonWriter json(out, JsonWriter::Layout::one_line);
  json.document([&] {
    json.string("outcome", describe_outcome(fleet));
    json.boolean("still_going", is_any_node_going(fleet));
    json.number("exit_status", run.end.exit ? std::optional(run.end.exit->status) : std::nullopt);
    json.seconds("duration_s", fleet.nodes.size() > 1 ? fleet.duration() : run.duration);
    for (const auto& [name, title] : kBriefMeasures)
      json.number(find_measure(name)->key, measure_fleet(*find_measure(name), fleet));
    json.object("figures_of", [&] {
      for (const auto& [name, title] : kBriefMeasures)
        json.string(find_measure(name)->key, whose_name(whose_figure(*find_measure(name), fleet)));
    });
    json.objects("findings", findings.shown, [&](const BriefFinding& found) {
      if (!found.node.empty()) json.string("node", found.node);
      write_finding(json, found.worst);
      json.integer("similar", found.similar);
    });
    json.integer("findings_left_out", findings.left_out);
    json.array("notes", brief_notes(fleet), [&](const std::string& note) { json.string("", note); });
  });
  return out;
}

}  // namespace gpuvane
