#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "report/summary/brief_report.h"

namespace gpuvane {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

Finding detailed_finding(FindingKind kind, int gpu, int line) {
  const StackFrame frame{"/home/ml/train.py", line, "step"};
  return {.kind = kind,
          .severity = Severity::warning,
          .gpu = gpu,
          .message = fmt::format("Trouble on GPU {}", gpu),
          .cause = fmt::format("The cause of {}.", kind_name(kind)),
          .evidence = "Seen.",
          .advice = std::string(5000, 'x'),
          .text_figures = {{"last_error", "Error"}},
          .where = frame,
          .lines = {{frame, 0.6}, {frame, 0.4}},
          .suspect_ranks = {gpu},
          .stacks = {{1, gpu, Stack(100, frame)}},
          .weight = static_cast<double>(gpu)};
}

TEST(Brief, StaysUnderFortyLinesAndNamesEveryKind) {
  FleetSummary fleet;
  for (int host = 0; host < 8; ++host) {
    Summary& summary = fleet.nodes.emplace_back(NamedRun{fmt::format("node{}", host)}).summary;
    summary.end.missed_ticks = 5;
    for (int gpu = 0; gpu < 8; ++gpu) {
      summary.gpus.push_back({.device = {.index = gpu}});
      for (const FindingKindInfo& kind : finding_kinds().first(12))
        summary.findings.push_back(detailed_finding(kind.kind, gpu, 8 * host + gpu));
    }
  }
  const std::string text = brief_markdown(fleet);
  EXPECT_LT(std::ranges::count(text, '\n'), 40);
  EXPECT_LT(text.size(), 8000);
  for (const FindingKindInfo& kind : finding_kinds().first(12))
    EXPECT_THAT(text, HasSubstr(fmt::format("({})", kind.name)));
  EXPECT_THAT(text, AllOf(HasSubstr("Cause: The cause of died."), HasSubstr("has 752 more findings")));
  EXPECT_EQ(std::ranges::count(brief_json(fleet), '\n'), 1);
}

TEST(Brief, SaysOnceWhatHoldsOnManyCards) {
  FleetSummary fleet{{{"node"}}};
  for (int gpu = 0; gpu < 8; ++gpu)
    fleet.nodes[0].summary.findings.push_back(detailed_finding(FindingKind::starved, gpu, 88));
  EXPECT_THAT(brief_markdown(fleet), HasSubstr("- **warning** (starved): Trouble on GPU 7; 7 more like it on GPUs 0-6\n"
                                               "  - Cause: The cause of starved.\n"
                                               "  - Where: /home/ml/train.py:88 in step\n"));
}

TEST(Brief, NamesTheLinesThatHeldTheMemory) {
  FleetSummary fleet{{{"node"}}};
  Finding& death = fleet.nodes[0].summary.findings.emplace_back(detailed_finding(FindingKind::died, 0, 88));
  death.memory_lines.push_back({{.where = {"/home/ml/model.py", 12, "forward"}, .mib = 512, .blocks = 4}});
  EXPECT_THAT(brief_markdown(fleet), HasSubstr("model.py:12 in forward holds 512 MiB in 4 blocks\n"));
}

TEST(Brief, NamesOnlyTheJobsOwnProcesses) {
  const auto process = [](int pid, const std::string& name, bool of_command) {
    return ProcessRef{pid, std::make_shared<ProcessIdentity>(ProcessIdentity{
                               .user = "bob", .name = name, .command = name + " all", .of_command = of_command})};
  };
  FleetSummary fleet{{{"node"}}};
  for (const ProcessRef& each : {process(7, "obey", false), process(8, "python", true)}) {
    fleet.nodes[0].summary.findings.push_back({.kind = FindingKind::memory_leak,
                                               .severity = Severity::warning,
                                               .message = describe_process(each) + " grew",
                                               .evidence = "It was " + describe_process(each),
                                               .process = each,
                                               .subject = each.pid});
  }
  for (const std::string& text : {brief_markdown(fleet), brief_json(fleet)})
    EXPECT_THAT(text, AllOf(Not(HasSubstr("obey")), HasSubstr("pid 7 of user bob grew"), HasSubstr("python (pid 8")));
}

}  // namespace
}  // namespace gpuvane
