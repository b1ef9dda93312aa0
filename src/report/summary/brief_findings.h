#pragma once

// Chooses the findings of a short report.

#include <cstddef>
#include <string>
#include <vector>

#include "analysis/fleet/fleet_summary.h"

namespace gpuvane {

// Findings that say the same of several cards or hosts.
struct BriefFinding {
  Finding worst;            // without stacks, and without the names of processes outside the job
  std::string node;         // of `worst`; empty if the run has one host
  std::size_t similar = 0;  // how many others it stands for
  std::string elsewhere;    // where those are, as in "GPUs 1-7" or "3 hosts"; may be empty
};

struct BriefFindings {
  std::vector<BriefFinding> shown;  // the most serious first
  std::size_t left_out = 0;
};

// Each kind of finding gets a place before any gets a second.
BriefFindings choose_brief_findings(const FleetSummary& fleet, std::size_t most);

}  // namespace gpuvane
