#include "analysis/findings/finding_log.h"

#include <algorithm>

namespace gpuvane {
namespace {

// A group is folded into one finding when it has more than this many.
constexpr std::size_t kMostOfAKind = 5;
// Smaller groups are folded too, the largest first, while the whole list is longer than this.
constexpr std::size_t kMostLines = 16;

// Replaces the group with its worst finding, which gets the count and the time range of all. The group is in order of
// time, and only its first member can itself be the result of folding.
void fold(std::vector<Finding>& group) {
  const Finding& first = group.front();
  Finding folded =
      *std::ranges::min_element(group, {}, [](const Finding& f) { return std::pair(f.severity, -f.weight); });
  folded.repeats = {first.count > 1 ? first.repeats.start : first.span.start, group.back().span.start};
  folded.count = first.count + group.size() - 1;
  group = {std::move(folded)};
}

// Findings of `info` are sorted by time alone, so that they read as the story of the run.
auto rank(const Finding& finding) {
  const FindingKind kind = finding.severity == Severity::info ? FindingKind() : finding.kind;
  return std::tuple(finding.severity, kind, finding.span.start.sample, finding.gpu);
}

}  // namespace

void FindingLog::add(Finding finding) {
  Group& group = groups_[{finding.kind, finding.gpu, finding.gpu_instance(), finding.subject}];
  group.push_back(std::move(finding));
  if (group.size() > kMostOfAKind || group.front().count > 1) fold(group);
}

std::vector<Finding> FindingLog::list(const std::function<bool(const Scope&)>& covers) const {
  std::vector<Group> groups;
  std::size_t lines = 0;
  for (const auto& [key, group] : groups_) {
    Group kept = group;
    std::erase_if(kept, [&](const Finding& finding) {
      return (finding.gpu && !covers(*finding.scope())) || repeats_any_instance_finding(finding) || is_symptom(finding);
    });
    lines += kept.size();
    groups.push_back(std::move(kept));
  }
  std::ranges::stable_sort(groups, std::greater(), &Group::size);

  std::vector<Finding> findings;
  for (Group& group : groups) {
    if (lines > kMostLines && group.size() > 1) {
      lines -= group.size() - 1;
      fold(group);
    }
    findings.insert(findings.end(), group.begin(), group.end());
  }
  std::ranges::stable_sort(findings, {}, rank);
  return findings;
}

bool FindingLog::is_symptom(const Finding& finding) const {
  return std::ranges::any_of(groups_, [&](const auto& entry) {
    return std::ranges::any_of(entry.second, [&](const Finding& other) { return is_symptom_of(finding, other); });
  });
}

bool FindingLog::repeats_any_instance_finding(const Finding& finding) const {
  if (finding.instance) return false;
  // The groups of a card's instances come right after the card's own groups of that kind.
  for (auto entry = groups_.find({finding.kind, finding.gpu, std::nullopt, finding.subject}); entry != groups_.end();
       ++entry) {
    const Group& group = entry->second;
    if (group.front().kind != finding.kind || group.front().gpu != finding.gpu) break;
    const auto is_repeated = [&](const Finding& other) { return repeats_instance_finding(finding, other); };
    if (std::ranges::any_of(group, is_repeated)) return true;
  }
  return false;
}

}  // namespace gpuvane
