#pragma once

// One job on several nodes, each with a summary of its own.

#include <optional>
#include <vector>

#include "analysis/checks/comparison.h"

namespace gpuvane {

struct Straggler {
  std::size_t node;  // its position
  Finding finding;   // which is among that node's too
};

struct NodeFinding {
  const NamedRun* node;
  const Finding* finding;
};

struct Cluster {
  std::vector<NamedRun> nodes;
  std::optional<Straggler> straggler;

  // From the earliest sample on any node to the latest.
  std::optional<Duration> duration() const;
  std::uint64_t samples() const;  // of the node that has most

  // The most serious first.
  std::vector<NodeFinding> findings() const;
};

Cluster merge_nodes(std::vector<NamedRun> nodes);

// Whether the runs were on different hosts or at the same time, rather than one host's, one after another.
bool ran_side_by_side(std::span<const NamedRun> runs);

}  // namespace gpuvane
