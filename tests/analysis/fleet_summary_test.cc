#include "analysis/fleet/fleet_summary.h"

#include <gmock/gmock.h>

namespace gpuvane {
namespace {

NamedRun node_that_ran(std::string name, Duration time) {
  return {std::move(name), {.end = {.exit = CommandExit{0, time}}, .samples = 100, .gpus = {GpuSummary()}}};
}

TEST(FleetSummary, TheStragglerMayBeTheLastToFinish) {
  EXPECT_FALSE(summarize_fleet({node_that_ran("a", 100s), node_that_ran("b", 110s)}).straggler);
  EXPECT_FALSE(summarize_fleet({node_that_ran("a", 1s), node_that_ran("b", 2s)}).straggler);
  EXPECT_EQ(summarize_fleet({node_that_ran("a", 40s), node_that_ran("b", 55s), node_that_ran("c", 40s)})
                .straggler->finding.message,
            "b is the straggler: it ran for 55 s against 40 s on the other nodes");
}

TEST(FleetSummary, OrTheOnlyOneThatWasThrottled) {
  std::vector nodes{node_that_ran("a", 9s), node_that_ran("b", 9s)};
  nodes[1].summary.findings = {{.kind = FindingKind::throttled, .severity = Severity::warning, .gpu = 5}};
  EXPECT_THAT(summarize_fleet(nodes).straggler->finding.message, testing::StartsWith("b is the straggler: its GPU 5"));
  nodes[0].summary.findings = nodes[1].summary.findings;
  EXPECT_FALSE(summarize_fleet(nodes).straggler);
  EXPECT_FALSE(summarize_fleet({nodes[1]}).straggler);
}

}  // namespace
}  // namespace gpuvane
