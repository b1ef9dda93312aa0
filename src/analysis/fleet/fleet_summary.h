#pragma once
// What a run on several hosts came to. Each host is summarized by itself, as a single machine is, and is called a node
// in reports. The one thing that is judged across nodes is the straggler: the node that holds the others up.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/checks/comparison.h"

namespace gpuvane {

struct Straggler {
  std::size_t node;  // its position in `nodes`
  Finding finding;   // the node's own findings begin with a copy of it
};

struct NodeFinding {
  const NamedRun* node;
  const Finding* finding;
};

struct FleetSummary {
  std::vector<NamedRun> nodes;
  std::optional<Straggler> straggler;

  // From the earliest sample on any node to the latest.
  std::optional<Duration> duration() const;
  // The number of samples of the node that has the most.
  std::uint64_t samples() const;
  // The findings of all nodes, the most serious first.
  std::vector<NodeFinding> findings() const;
};

// Looks for a straggler if there are two nodes or more.
FleetSummary summarize_fleet(std::vector<NamedRun> nodes);

}  // namespace gpuvane
