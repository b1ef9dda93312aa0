#include "analysis/findings/live_findings.h"

#include <algorithm>
#include <cstddef>
#include <tuple>
#include <utility>

namespace gpuvane {
namespace {

constexpr std::size_t kMostPast = 100;

// Findings in consecutive frames are the same finding if these are equal, even though their wording changes.
auto identity_of(const Finding& finding) {
  return std::tuple(finding.kind, finding.gpu, finding.gpu_instance(), finding.process ? finding.process->pid : 0,
                    finding.subject);
}

bool lists(std::span<const Finding> findings, const Finding& wanted) {
  return std::ranges::find(findings, identity_of(wanted), identity_of) != findings.end();
}

}  // namespace

void LiveFindings::add(const SamplePosition& now, const Frame& frame) {
  engine_.add(now, frame);
  std::vector<Finding> found = engine_.present();
  std::ranges::sort(found, {},
                    [](const Finding& finding) { return std::pair(finding.severity, identity_of(finding)); });

  has_new_finding_ = std::ranges::any_of(found, [&](const Finding& finding) { return !lists(present_, finding); });
  for (Finding& finding : present_) {
    if (!lists(found, finding)) past_.push_front(std::move(finding));
  }
  while (past_.size() > kMostPast) past_.pop_back();
  present_ = std::move(found);
}

}  // namespace gpuvane
