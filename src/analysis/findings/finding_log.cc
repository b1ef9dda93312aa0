#include "analysis/findings/finding_log.h"

#include <algorithm>

namespace gpuvane {
namespace {

constexpr std::size_t kMostOfAKind = 5;
constexpr std::size_t kMostLines = 16;

// The group is in order of time, and only its first member can already be a fold.
void fold(std::vector<Finding>& group) {
  const Finding& first = group.front();
  Finding folded =
      *std::ranges::min_element(group, {}, [](const Finding& f) { return std::pair(f.severity, -f.weight); });
  folded.repeats = {first.count > 1 ? first.repeats.start : first.span.start, group.back().span.start};
  folded.count = first.count + group.size() - 1;
  group = {std::move(folded)};
}

auto rank(const Finding& finding) {
  const FindingKind kind = finding.severity == Severity::info ? FindingKind() : finding.kind;
  return std::tuple(finding.severity, kind, finding.span.start.sample, finding.gpu);
}

}  // namespace

void FindingLog::add(Finding finding) {
  Group& group = groups_[{finding.kind, finding.gpu, finding.subject}];
  group.push_back(std::move(finding));
  if (group.size() > kMostOfAKind || group.front().count > 1) fold(group);
}

std::vector<Finding> FindingLog::list(const std::function<bool(int gpu)>& covers) const {
  std::vector<Group> groups;
  std::size_t lines = 0;
  for (const auto& [key, group] : groups_) {
    if (!covers(group.front().gpu)) continue;
    groups.push_back(group);
    lines += group.size();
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

}  // namespace gpuvane
