#include "analysis/fleet/fleet_summary.h"

#include <algorithm>

#include "analysis/stats/median.h"
#include "base/duration_text.h"
#include "base/units.h"

namespace gpuvane {
namespace {

// A node stands out if one figure is at most this share of the other. The ranks of one job keep in step, so a smaller
// difference counts here than between the cards of one machine, which may be unrelated.
constexpr double kStragglingShare = 0.8;
constexpr double kLeastPacePercent = 20;
constexpr std::uint64_t kFewestSamplesOfANode = 5;
constexpr Duration kLeastDelay = 2s;

struct NodeValue {
  std::size_t node;
  int gpu;
  double value;
};

std::vector<NodeValue> gpu_loads(const std::vector<NamedRun>& nodes) {
  std::vector<NodeValue> loads;
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    for (const GpuSummary* gpu : nodes[node].summary.covered_gpus()) {
      const auto stats = gpu->stats(Field::utilization_percent);
      if (stats && stats->count >= kFewestSamplesOfANode) loads.push_back({node, gpu->device.index, stats->mean});
    }
  }
  return loads;
}

std::optional<double> median_elsewhere(const std::vector<NodeValue>& values, std::size_t node) {
  std::vector<double> others;
  for (const NodeValue& value : values) {
    if (value.node != node) others.push_back(value.value);
  }
  return others.empty() ? std::nullopt : std::optional(median(std::move(others)));
}

Straggler straggler_at(const std::vector<NamedRun>& nodes, const NodeValue& at, Finding finding) {
  const Summary& summary = nodes[at.node].summary;
  finding.kind = FindingKind::imbalance;
  finding.severity = Severity::warning;
  finding.gpu = at.gpu;
  finding.span = {{0, 0s, summary.earliest}, {summary.samples - 1, summary.duration, summary.latest}};
  finding.message = fmt::format("{} is the straggler: {}", nodes[at.node].name, finding.message);
  return {at.node, std::move(finding)};
}

std::optional<Straggler> find_least_busy(const std::vector<NamedRun>& nodes, const std::vector<NodeValue>& loads) {
  if (loads.empty()) return std::nullopt;
  const NodeValue& least = *std::ranges::min_element(loads, {}, &NodeValue::value);
  const auto pace = median_elsewhere(loads, least.node);
  if (pace < kLeastPacePercent || least.value > kStragglingShare * *pace) return std::nullopt;
  return straggler_at(
      nodes, least,
      {.message = fmt::format("its GPU {} averaged {} utilization against {} on the other nodes", least.gpu,
                              with_unit(least.value, "%"), with_unit(pace, "%")),
       .evidence = "That is the least busy card of the job, beside the median of the other nodes' cards. A card that "
                   "spins in a collective, waiting for another rank, counts as busy.",
       .advice =
           "Check this node's data loading, storage and network, and whether its ranks get as much work as the others.",
       .figures = {{"mean_utilization_percent", least.value}, {"peer_utilization_percent", pace}}});
}

// Finds a node that is busy while all the others wait for it. This needs three nodes: with two, it could as well be
// that the other one is starved.
std::optional<Straggler> find_waited_for(const std::vector<NamedRun>& nodes, const std::vector<NodeValue>& loads) {
  if (nodes.size() < 3 || loads.empty()) return std::nullopt;
  const NodeValue& most = *std::ranges::max_element(loads, {}, &NodeValue::value);
  const auto is_near_it = [&](const NodeValue& load) {
    return load.node != most.node && load.value > kStragglingShare * most.value;
  };
  const auto pace = median_elsewhere(loads, most.node);
  if (!pace || most.value < kLeastPacePercent || std::ranges::any_of(loads, is_near_it)) return std::nullopt;
  return straggler_at(
      nodes, most,
      {.message = fmt::format("its GPU {} averaged {} utilization while the other nodes waited at {}", most.gpu,
                              with_unit(most.value, "%"), with_unit(pace, "%")),
       .evidence = "No card on another node was nearly as busy.",
       .advice = "Check whether this node has more work than the others, or a slower or throttled card.",
       .figures = {{"mean_utilization_percent", most.value}, {"peer_utilization_percent", pace}}});
}

std::optional<Straggler> find_last_to_finish(const std::vector<NamedRun>& nodes) {
  std::vector<NodeValue> times;
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    const Summary& summary = nodes[node].summary;
    const auto seconds = take_measure(*find_measure("duration"), summary);
    if (seconds && !summary.gpus.empty()) times.push_back({node, summary.gpus.front().device.index, *seconds});
  }
  if (times.size() < 2) return std::nullopt;
  const NodeValue& longest = *std::ranges::max_element(times, {}, &NodeValue::value);
  const double usual = *median_elsewhere(times, longest.node);
  if (usual > kStragglingShare * longest.value || longest.value - usual < to_seconds(kLeastDelay)) return std::nullopt;
  return straggler_at(
      nodes, longest,
      {.message = fmt::format("it ran for {} against {} on the other nodes",
                              format_duration(from_seconds(longest.value)), format_duration(from_seconds(usual))),
       .evidence = "That is the longest run, beside the median of the others.",
       .advice = "Check whether this node has more work than the others, or a slower or throttled card.",
       .figures = {{"duration_s", longest.value}, {"peer_duration_s", usual}}});
}

// Ranks that spin while they wait all look equally busy, so a node can stand out only by what slows it down.
std::optional<Straggler> find_only_throttled(const std::vector<NamedRun>& nodes) {
  const auto is_throttling = [](const Finding& f) {
    return f.kind == FindingKind::throttled && f.severity != Severity::info;
  };
  const auto is_throttled = [&](const NamedRun& node) {
    return std::ranges::any_of(node.summary.findings, is_throttling);
  };
  if (std::ranges::count_if(nodes, is_throttled) != 1) return std::nullopt;
  const auto node = std::ranges::find_if(nodes, is_throttled);
  const Finding& cause = *std::ranges::find_if(node->summary.findings, is_throttling);
  return straggler_at(nodes, {static_cast<std::size_t>(node - nodes.begin()), *cause.gpu, 0},
                      {.message = fmt::format("its GPU {} was throttled, and no other node's was", *cause.gpu),
                       .evidence = cause.message + ". Ranks that keep in step all go at the pace of the slowest.",
                       .advice = "Leave this node out (--exclude) and compare."});
}

}  // namespace

std::optional<Duration> FleetSummary::duration() const {
  std::optional<WallTime> earliest;
  std::optional<WallTime> latest;
  for (const NamedRun& node : nodes) {
    if (node.summary.earliest) earliest = std::min(earliest.value_or(*node.summary.earliest), *node.summary.earliest);
    latest = std::max(latest, node.summary.latest);
  }
  return earliest && latest ? std::optional(*latest - *earliest) : std::nullopt;
}

std::uint64_t FleetSummary::samples() const {
  std::uint64_t most = 0;
  for (const NamedRun& node : nodes) most = std::max(most, node.summary.samples);
  return most;
}

std::vector<NodeFinding> FleetSummary::findings() const {
  std::vector<NodeFinding> all;
  for (const NamedRun& node : nodes) {
    for (const Finding& finding : node.summary.findings) all.push_back({&node, &finding});
  }
  std::ranges::stable_sort(all, {},
                           [](const NodeFinding& f) { return std::pair(f.finding->severity, f.finding->kind); });
  return all;
}

FleetSummary summarize_fleet(std::vector<NamedRun> nodes) {
  if (nodes.size() < 2) return {std::move(nodes)};
  const std::vector<NodeValue> loads = gpu_loads(nodes);
  auto straggler = find_waited_for(nodes, loads);
  if (!straggler) straggler = find_least_busy(nodes, loads);
  if (!straggler) straggler = find_last_to_finish(nodes);
  if (!straggler) straggler = find_only_throttled(nodes);
  if (straggler) {
    auto& findings = nodes[straggler->node].summary.findings;
    findings.insert(findings.begin(), straggler->finding);
  }
  return {std::move(nodes), std::move(straggler)};
}

}  // namespace gpuvane
