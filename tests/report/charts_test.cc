#include <numeric>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "report/charts/collector.h"
#include "report/charts/memory_stack.h"
#include "report/charts/scale.h"
#include "report/charts/trace_svg.h"
#include "report/html/chart_data.h"

namespace gpuvane::charts {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Frame frame_at(std::optional<Duration> elapsed, std::optional<double> memory_mib) {
  static const auto device = std::make_shared<const Device>();
  Frame frame{.elapsed = elapsed, .gpus = {{.device = device}}};
  if (memory_mib) frame.gpus[0].metrics.set(Field::memory_used_mib, Value::known(*memory_mib));
  return frame;
}

Frame frame_with(Duration elapsed, double memory_mib, const std::map<int, double>& mib_by_pid) {
  Frame frame = frame_at(elapsed, memory_mib);
  for (const auto& [pid, mib] : mib_by_pid)
    frame.gpus[0].processes.push_back({.pid = pid, .metrics = {{Field::memory_used_mib, Value::known(mib)}}});
  return frame;
}

std::vector<std::string> labels_of(const std::vector<Tick>& ticks) {
  std::vector<std::string> labels(ticks.size());
  std::ranges::transform(ticks, labels.begin(), &Tick::label);
  return labels;
}

RC_GTEST_PROP(Series, EachSlotHoldsExactlyTheReadingsOfItsTime,
              (const std::vector<std::pair<uint8_t, int16_t>>& steps)) {
  const auto most = *rc::gen::inRange<std::size_t>(1, 12);
  TimeAxis axis;
  Series series;
  std::vector<std::pair<double, double>> readings;
  for (double position = 0; const auto& [step, reading] : steps) {
    readings.emplace_back(position += step, reading);
    axis.add(position, {});
    if (axis.slots().size() > most) series.regroup(axis.coarsen(most));
    series.add(axis.slots().size() - 1, Bucket::of(reading));
  }

  RC_ASSERT(axis.slots().size() <= most);
  RC_ASSERT(series.whole().count == steps.size());
  for (std::size_t i = 0; const Slot& slot : axis.slots()) {
    std::vector<double> inside;
    for (const auto& [position, reading] : readings) {
      if (position >= slot.first && position <= slot.last) inside.push_back(reading);
    }
    const Bucket bucket = series.at(i++);
    RC_ASSERT(bucket.low == std::ranges::min(inside));
    RC_ASSERT(bucket.high == std::ranges::max(inside));
    RC_ASSERT(bucket.sum == std::accumulate(inside.begin(), inside.end(), 0.0));
    RC_ASSERT(slot.samples == inside.size());
  }
}

TEST(Collector, ALongRunKeepsBoundedSlotsAndItsOneSpike) {
  Collector collector;
  Frame frame = frame_at(0s, 0);
  for (int second = 0; second < 100'000; ++second) {
    frame.elapsed = second * 1s;
    frame.gpus[0].metrics.set(Field::memory_used_mib, Value::known(second == 12'345 ? 9000 : 100));
    collector.add(frame);
  }
  const RunSeries run = collector.finish();
  ASSERT_EQ(run.axis.slots().size(), 25'000);
  EXPECT_EQ(run.gpus.at(0).memory_mib.at(12'345 / 4).high, 9000);
  EXPECT_EQ(run.gpus.at(0).memory_mib.at(12'345 / 4).mean(), (9000 + 3 * 100) / 4);
}

TEST(Collector, KeepsTheLargestProcessesAndTheLongestPhases) {
  Collector collector;
  for (int i = 0; i < 1000; ++i) {
    Frame frame = frame_with(i * 1s + (i > 3 ? 1h : 0h), 5000, {{i, i == 7 ? 4000 : 10}});
    frame.marks = {{std::to_string(i), *frame.elapsed}};
    collector.add(frame);
  }
  const RunSeries run = collector.finish();
  EXPECT_EQ(run.gpus.at(0).processes.size(), 16);
  EXPECT_EQ(std::ranges::count(run.gpus.at(0).processes, 7, &ProcessSeries::pid), 1);
  ASSERT_EQ(run.phases.size(), 200);
  EXPECT_THAT(run.phases.front(), testing::FieldsAre("3", 3, 3604));
}

TEST(MemoryStack, ProcessesThatTakeTurnsInOneSlotDoNotAddUp) {
  Collector collector;
  collector.add(frame_with(0s, 1100, {{1, 1000}}));
  collector.add(frame_with(0s, 3100, {{2, 3000}}));
  const RunSeries run = collector.finish();
  std::vector<double> heights;
  for (const Trace& layer : MemoryStack({&run.gpus.at(0)}).layers(run.gpus.at(0), 1)) {
    heights.push_back(layer.series.at(0).mean());
  }
  EXPECT_THAT(heights, ElementsAre(500, 1500, 100));
}

TEST(Drawing, AnUnknownAndAGapBreakTheLineAndALoneReadingIsADot) {
  Collector collector;
  for (const auto& [second, mib] :
       std::map<int, std::optional<double>>{{0, 10}, {1, 10}, {2, 10}, {3, std::nullopt}, {4, 5}, {39, 0}, {40, 10}}) {
    collector.add(frame_at(second * 1s, mib));
  }
  const RunSeries run = collector.finish();
  const Chart chart{.scale = {{{0}, {10}}}, .lane_height = 25};  // 100 units high, and 100 wide for each second
  EXPECT_THAT(draw_traces({.axes = {run.axis}}, chart, {.traces = {{.series = run.gpus.at(0).memory_mib}}}),
              HasSubstr(R"(d="M0 0l200 0M400 50l0 0M3900 100l100-100")"));
}

TEST(RunCharts, ALeakTooSlowToSeeGetsAScaleOfItsOwn) {
  const auto charts_of_a_leak = [](double mib_per_second) {
    Collector collector;
    collector.add(frame_at(0s, 0));
    for (int second = 1; second <= 101; ++second) {
      collector.add(frame_at(second * 1s, 20'000 + mib_per_second * (second - 1)));
    }
    const Finding leak{.kind = FindingKind::memory_leak, .gpu = 0, .span = {{.elapsed = 1s}, {.elapsed = 101s}}};
    return chart_run({.gpus = {GpuSummary()}, .findings = {leak}}, collector.finish()).charts;
  };
  EXPECT_EQ(charts_of_a_leak(200).size(), 1);
  const std::vector<Chart> slow = charts_of_a_leak(2);
  ASSERT_EQ(slow.size(), 2);
  EXPECT_EQ(slow[1].scale.bottom(), 20'000);
  EXPECT_EQ(slow[1].scale.top(), 20'200);
}

TEST(Scale, TicksAreRoundAndEncloseTheReadings) {
  EXPECT_THAT(labels_of(enclosing_scale(0, 81'559, "MiB").ticks),
              ElementsAre("0 GiB", "20 GiB", "40 GiB", "60 GiB", "80 GiB"));
  EXPECT_THAT(labels_of(enclosing_scale(41, 41, "°C").ticks), ElementsAre("41°C", "42°C"));
  EXPECT_THAT(labels_of(time_ticks(9000, true)), ElementsAre("0", "30m", "1h", "1h 30m", "2h", "2h 30m"));
  EXPECT_THAT(labels_of(time_ticks(2, false)), ElementsAre("0", "1", "2"));
}

TEST(Pack, FollowsItsSpecification) {
  // Steps of 1 and -1 are codes 4 and 3; 100 is 202, or 10 + 6 × 32.
  const std::vector<std::optional<std::int64_t>> numbers{1, std::nullopt, 0, 100, 100, 100, 100};
  EXPECT_EQ(html::pack(numbers), "EADqGBD");
}

TEST(ChartData, GivesUpDetailToFitItsRoom) {
  Collector collector;
  for (int second = 0; second < 5000; ++second) collector.add(frame_at(second * 1s, second % 7 * 1000));
  const ChartSet set = chart_run({.gpus = {GpuSummary()}}, collector.finish());
  const std::size_t whole = html::chart_data(set, 1'000'000).size();
  EXPECT_THAT(html::chart_data(set, whole - 1).size(), testing::AllOf(testing::Lt(whole), testing::Gt(whole / 3)));
}

}  // namespace
}  // namespace gpuvane::charts
