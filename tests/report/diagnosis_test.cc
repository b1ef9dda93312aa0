// How the documents show a job and its findings, from made-up ones.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "analysis/summarizer.h"
#include "report/charts/chart.h"
#include "report/summary/summary_charts.h"
#include "report/summary/summary_report.h"
#include "report/trace/trace_writer.h"
#include "support/made_up_job.h"

namespace gpuvane {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// Ten seconds of two ranks on GPUs 1 and 2 of four. Each rank has three loader workers.
class Diagnosis : public testing::Test {
 protected:
  Diagnosis() {
    Summarizer summarizer;
    charts::Collector collector;
    for (int second = 0; second <= 10; ++second) {
      const Frame frame = frame_at(second);
      summarizer.add(frame);
      collector.add(frame);
    }
    summary = summarizer.finish({.command = "torchrun train.py"}, {});
    summary.findings.clear();
    series = collector.finish();
  }

  static Frame frame_at(int second) {
    JobSample job{.metrics = known_metrics({{Field::proportional_mib, 1000 + second},
                                            {Field::memory_limit_mib, 2048},
                                            {Field::allowed_cores, 16},
                                            {Field::cpu_limit_cores, 4},
                                            {Field::throttled_s, 2 * second}})};
    Frame frame{.elapsed = second * 1s};
    for (int index = 0; index < 4; ++index) {
      frame.gpus.push_back({.device = std::make_shared<Device>(Device{.index = index}),
                            .metrics = known_metrics({{Field::utilization_percent, 90}}),
                            .process_status = Status::ok});
    }
    for (const int rank : {0, 1}) {
      const int pid = 100 + 10 * rank;
      job.processes.push_back(made_up_process(pid, 1, ProcessRole::rank, rank, {{Field::cpu_s, 0.25 * second}}));
      frame.gpus[1 + rank].processes.push_back({.pid = pid, .identity = job.processes.back().identity});
      for (const int worker : {1, 2, 3}) {
        job.processes.push_back(made_up_process(pid + worker, pid, ProcessRole::loader_worker, rank,
                                                {{Field::cpu_s, 0.5 * second},
                                                 {Field::running_s, 0.5 * second},
                                                 {Field::queued_s, 0.125 * worker * second},
                                                 {Field::read_mib, 10 * second},
                                                 {Field::resident_mib, 100 * worker}}));
      }
    }
    frame.job = std::make_shared<const JobSample>(std::move(job));
    return frame;
  }

  void add_hang(const StackFrame& odd_line) {
    const Stack waiting{{"/lib/python3.12/site-packages/torch/c10d.py", 9, "all_reduce"},
                        {"/lib/python3.12/site-packages/torch/logger.py", 5, "wrapper"},
                        {"/work/train.py", 40, "step"}};
    summary.findings.push_back({.kind = FindingKind::hung,
                                .severity = Severity::critical,
                                .message = "The job hangs",
                                .cause = "One rank is elsewhere.",
                                .evidence = "Nothing moved.",
                                .advice = "Look at it.",
                                .where = odd_line,
                                .suspect_ranks = {1},
                                .stacks = {{100, 0, waiting}, {110, 1, {odd_line}}, {120, 2, waiting}}});
  }

  // With single spaces between the words.
  static std::string squeezed(std::string text) {
    std::ranges::replace(text, '\n', ' ');
    text.erase(std::unique(text.begin(), text.end(), [](char a, char b) { return a == ' ' && b == ' '; }), text.end());
    return text;
  }

  Summary summary;
  charts::RunSeries series;
};

TEST_F(Diagnosis, AFindingGivesVerdictCauseAdviceAndEvidence) {
  add_hang({"/work/train.py", 52, "save"});
  EXPECT_THAT(summary_markdown(summary), HasSubstr(R"(
**critical** (hung): The job hangs
- Cause: One rank is elsewhere.
- Where: train.py:52 in save
- Try: Look at it.
- Evidence: Nothing moved.
- Rank 1 (pid 110): train.py:52 in save
- Ranks 0, 2: c10d.py:9 in all_reduce, from train.py:40 in step
)"));
  EXPECT_THAT(squeezed(summary_json(summary)),
              AllOf(HasSubstr(R"("gpu": null)"), HasSubstr(R"("explanation": "One rank is elsewhere.")"),
                    HasSubstr(R"("where": { "file": "/work/train.py", "line": 52, "function": "save" })"),
                    HasSubstr(R"("suspect_ranks": [ 1 ])"),
                    HasSubstr(R"({ "pid": 110, "rank": 1, "frames": [ { "file": "/work/train.py", "line": 52,)")));
}

TEST_F(Diagnosis, TheKeysOfAKindAreThereEvenWhenEmpty) {
  summary.findings = {{.kind = FindingKind::hung}};
  EXPECT_THAT(squeezed(summary_json(summary)), HasSubstr(R"("where": null, "suspect_ranks": [], "stacks": [])"));
  summary.findings = {{.kind = FindingKind::starved}};
  EXPECT_THAT(squeezed(summary_json(summary)), HasSubstr(R"("where": null, "lines": [])"));
  summary.findings = {{.kind = FindingKind::idle}};
  EXPECT_THAT(summary_json(summary), Not(HasSubstr("where")));
}

TEST_F(Diagnosis, EqualWorkersShareARowAndUnknownIsNotZero) {
  EXPECT_THAT(
      squeezed(summary_markdown(summary)),
      AllOf(
          HasSubstr("CPU: 35 s in 8 processes, or 3.5 cores on average; allowed on 16 cores; a quota of 4 cores "
                    "throttled it for 20 s."),
          HasSubstr("Host memory: a peak of 1010 MiB; a limit of 2048 MiB."),
          HasSubstr("| python (pid 110) | rank | 1 | n/a | n/a | poll 100% | n/a |"),
          HasSubstr("| 6 × pt_data_worker | loader_worker | 0, 1 | 50% | 25% | poll 100% | 600 MiB | n/a | 300 MiB |"),
          Not(HasSubstr("OOM"))));
}

TEST_F(Diagnosis, TheChartsHaveTheJobAndOnlyItsCards) {
  add_hang({});
  summary.findings.push_back({.kind = FindingKind::host_memory_leak});
  const charts::ChartSet set = charts::chart_run(summary, series);
  std::vector<std::string> lanes;
  for (const charts::Chart& chart : set.charts) {
    for (const charts::Lane& lane : chart.lanes) {
      lanes.push_back(fmt::format("{} {}: {}, limit {}, flag {}", chart.id, lane.label, lane.readout,
                                  lane.limit.value_or(0), lane.flags.empty() ? 0 : lane.flags.front().number));
    }
  }
  EXPECT_THAT(
      lanes,
      ElementsAre("utilization GPU 1: avg 90%, limit 0, flag 1", "utilization GPU 2: avg 90%, limit 0, flag 1",
                  "job-cpu Job: avg 350%, limit 400, flag 0", "job-memory Job: peak 1010 MiB, limit 2048, flag 2"));
}

TEST_F(Diagnosis, ThePageShowsTheWaitingTimeByLine) {
  summary.findings = {{.kind = FindingKind::starved,
                       .gpu = 1,
                       .lines = {{{"/work/data.py", 7, "decode"}, 0.75}, {{"/work/data.py", 9, "crop"}, 0.2}}}};
  EXPECT_THAT(summary_html(summary, series, ""),
              ContainsRegex(R"(>75%<.*width: 75%.*data.py:7 in decode.*>20%<.*width: 20%.*data.py:9 in crop)"));
  EXPECT_THAT(summary_markdown(summary), HasSubstr("75% at data.py:7 in decode; 20% at data.py:9 in crop"));
}

TEST_F(Diagnosis, ThePageListsInstancesAsMarkdownDoes) {
  InstanceSummary& instance = summary.gpus[1].instances.emplace_back();
  instance.identity.label = "MIG 3/0";
  instance.identity.profile = "2g.35gb";
  EXPECT_THAT(squeezed(summary_markdown(summary)), HasSubstr("| GPU 1 | MIG 3/0 | 2g.35gb |"));
  EXPECT_THAT(summary_html(summary, series, ""), ContainsRegex("<td>GPU 1</td><td>MIG 3/0</td><td[^>]*>2g.35gb<"));
}

TEST_F(Diagnosis, AFindingAboutNoCardGoesOnTheHostInATrace) {
  add_hang({});
  std::string trace;
  TraceWriter(trace).finish(summary);
  EXPECT_THAT(trace, AllOf(HasSubstr(R"("name": "hung")"), Not(HasSubstr("5000000"))));
}

TEST_F(Diagnosis, NamesInStacksAndErrorsStayText) {
  const std::string hostile = R"("><img src=x>[a](b)|`)";
  add_hang({hostile, 1, hostile});
  Finding& finding = summary.findings.front();
  finding.lines = {{*finding.where, 1}};
  finding.cause = finding.evidence = hostile;
  finding.text_figures = {{"last_error", hostile}};
  summary.job->why_no_stacks = hostile;
  summary.job->groups.front().name = hostile;
  EXPECT_THAT(summary_html(summary, series, ""), AllOf(Not(HasSubstr("<img")), HasSubstr("&quot;&gt;&lt;img")));
  EXPECT_THAT(summary_markdown(summary),
              AllOf(Not(HasSubstr("<img")), Not(HasSubstr("[a]")), HasSubstr(R"(&lt;img src=x>\[a\](b)\|\`:1 in)")));
  EXPECT_THAT(summary_json(summary), AllOf(Not(HasSubstr(R"("">)")), HasSubstr(R"("last_error": "\"><img)")));
}

TEST(SummaryHeading, GivesALongDurationInShortToo) {
  EXPECT_THAT(summary_heading(2h, 1, "0"), HasSubstr("**Duration**: 120 minutes 0 seconds\n"));
  EXPECT_THAT(summary_heading(23h + 5min + 7s, 1, "0"), HasSubstr(": 1385 minutes 7 seconds (23 h 5 min)\n"));
}

}  // namespace
}  // namespace gpuvane
