#include "report/summary/brief_findings.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/text.h"
#include "model/gpu_selection.h"

namespace gpuvane {
namespace {

constexpr std::size_t kMostBriefCodeLines = 3;
constexpr std::size_t kLongestGpuList = 60;

struct AlikeFindings {
  std::vector<NodeFinding> members;
  bool is_first_of_kind = false;
};

std::vector<AlikeFindings> group_alike(const FleetSummary& fleet) {
  using Key = std::tuple<FindingKind, Severity, int, std::string, std::optional<StackFrame>>;
  std::map<Key, std::size_t> positions;
  std::set<FindingKind> kinds;
  std::vector<AlikeFindings> groups;
  for (const NodeFinding& found : fleet.findings()) {
    const Finding& finding = *found.finding;
    const auto cause = std::ranges::find(finding.text_figures, "cause", &TextFigure::key);
    const Key key{finding.kind, finding.severity, finding.subject,
                  cause == finding.text_figures.end() ? "" : cause->text.value_or(""), finding.where};
    const auto [position, is_new] = positions.try_emplace(key, groups.size());
    if (is_new) groups.push_back({.is_first_of_kind = kinds.insert(finding.kind).second});
    groups[position->second].members.push_back(found);
  }
  return groups;
}

void leave_out_name(Finding& finding, const ProcessRef& process) {
  if (!process.identity || process.identity->of_command) return;
  const std::string named = describe_process(process);
  const std::string& user = process.identity->user;
  const std::string nameless = fmt::format("pid {}{}", process.pid, user.empty() ? "" : " of user " + user);
  for (std::string* text : {&finding.message, &finding.cause, &finding.evidence, &finding.advice}) {
    for (auto at = text->find(named); at != std::string::npos; at = text->find(named, at + nameless.size()))
      text->replace(at, named.size(), nameless);
  }
}

Finding abridge(Finding finding, const Summary& summary) {
  finding.stacks.clear();
  finding.lines.resize(std::min(finding.lines.size(), kMostBriefCodeLines));
  finding.memory_lines.resize(std::min(finding.memory_lines.size(), kMostBriefCodeLines));
  if (finding.process) {
    leave_out_name(finding, *finding.process);
    if (const auto& who = finding.process->identity; who && !who->of_command) finding.process->identity = nullptr;
  }
  for (const GpuSummary& gpu : summary.gpus) {
    for (const ProcessUse& use : gpu.processes) leave_out_name(finding, {use.pid, use.identity});
  }
  return finding;
}

std::string describe_others(const AlikeFindings& group, const NodeFinding& worst) {
  std::set<const NamedRun*> nodes;
  std::set<int> gpus;
  for (const NodeFinding& member : group.members) {
    if (member.finding == worst.finding) continue;
    nodes.insert(member.node);
    if (member.finding->gpu) gpus.insert(*member.finding->gpu);
  }
  if (nodes.size() > nodes.count(worst.node)) return count_of(nodes.size(), "host");
  if (gpus.empty()) return "";
  const std::vector<int> indices(gpus.begin(), gpus.end());
  return fmt::format("GPU{} {}", gpus.size() == 1 ? "" : "s", ellipsize(format_indices(indices), kLongestGpuList));
}

}  // namespace

BriefFindings choose_brief_findings(const FleetSummary& fleet, std::size_t most) {
  const std::vector<AlikeFindings> groups = group_alike(fleet);
  const auto kinds = static_cast<std::size_t>(std::ranges::count(groups, true, &AlikeFindings::is_first_of_kind));
  std::size_t spare_places = most - std::min(most, kinds);
  BriefFindings chosen;
  for (const AlikeFindings& group : groups) {
    if (chosen.shown.size() == most || (!group.is_first_of_kind && spare_places == 0)) {
      chosen.left_out += group.members.size();
      continue;
    }
    if (!group.is_first_of_kind) --spare_places;
    const NodeFinding& worst =
        *std::ranges::max_element(group.members, {}, [](const NodeFinding& each) { return each.finding->weight; });
    chosen.shown.push_back({.worst = abridge(*worst.finding, worst.node->summary),
                            .node = fleet.nodes.size() > 1 ? worst.node->name : "",
                            .similar = group.members.size() - 1,
                            .elsewhere = describe_others(group, worst)});
  }
  return chosen;
}

}  // namespace gpuvane
