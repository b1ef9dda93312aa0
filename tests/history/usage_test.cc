#include <algorithm>
#include <random>

#include <gmock/gmock.h>

#include "analysis/usage/coverage.h"
#include "analysis/usage/usage_tally.h"
#include "history/thinning.h"

namespace gpuvane::history {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsEmpty;

constexpr WallTime kMidnight(1'772'323'200s);
constexpr std::optional<bool> kUnknownIdleness;

Value value_of(std::optional<double> number) { return number ? Value::known(*number) : Value(); }

Process process_of(const std::string& user, double mib, std::optional<double> load = {},
                   const std::string& instance = "") {
  return {.pid = 7,
          .metrics = {{Field::memory_used_mib, Value::known(mib)}, {Field::utilization_percent, value_of(load)}},
          .instance = instance,
          .identity = std::make_shared<const ProcessIdentity>(ProcessIdentity{.user = user})};
}

DeviceSample card_with(std::optional<double> load, double mib, std::vector<Process> processes,
                       Status list = Status::ok) {
  static const auto device = std::make_shared<const Device>(Device{.uuid = "GPU-1"});
  return {.device = device,
          .metrics = {{Field::utilization_percent, value_of(load)}, {Field::memory_used_mib, Value::known(mib)}},
          .process_status = list,
          .processes = std::move(processes)};
}

std::vector<Holding> holdings_of(const DeviceSample& card) { return HoldingFinder().find(card); }

Frame frame_at(Duration elapsed, DeviceSample card) {
  return {.time = kMidnight + elapsed, .elapsed = elapsed, .gpus = {std::move(card)}, .host = {.name = "node1"}};
}

UsageReport tally(const std::vector<std::vector<Frame>>& files, UsageQuestion question = {}) {
  const auto read = [&](const SinkForHost& sink_for, const StopRequest& /*stop*/) -> Result<std::vector<std::string>> {
    for (const std::vector<Frame>& file : files) {
      HostSink* const sink = sink_for("node1").value();
      for (const Frame& frame : file) sink->add(frame);
      sink->finish({}, {});
    }
    return std::vector<std::string>();
  };
  return tally_usage({.read = read}, question).value();
}

TEST(Holdings, ACardIsDividedByUsersAndNotByProcesses) {
  const auto card = card_with(90, 7000, {process_of("bob", 1000), process_of("ann", 2000), process_of("bob", 4000)});
  EXPECT_THAT(holdings_of(card), ElementsAre(FieldsAre("ann", 0.5, false, 2000), FieldsAre("bob", 0.5, false, 5000)));
}

TEST(Holdings, ADisplayServerHoldsNothing) {
  EXPECT_THAT(holdings_of(card_with(0, 4, {process_of("root", 4)})), IsEmpty());
}

TEST(Holdings, AQuietSharerIsIdleOnlyIfAnotherExplainsTheLoad) {
  EXPECT_EQ(holdings_of(card_with(90, 2000, {process_of("ann", 1000, 0), process_of("bob", 1000, 90)}))[0].is_idle,
            true);
  EXPECT_EQ(holdings_of(card_with(90, 2000, {process_of("ann", 1000, 0), process_of("bob", 1000, 0)}))[0].is_idle,
            false);
}

TEST(Holdings, AnUnknownOrPartialLoadIsNotIdle) {
  auto card = card_with(std::nullopt, 1000, {process_of("ann", 1000)});
  EXPECT_EQ(holdings_of(card)[0].is_idle, kUnknownIdleness);
  card.metrics.set(Field::utilization_percent, Value::known(0, Status::partial));
  EXPECT_EQ(holdings_of(card)[0].is_idle, kUnknownIdleness);
}

TEST(Holdings, MemoryThatNoListedProcessHasBelongsToAnUnknownUser) {
  EXPECT_THAT(holdings_of(card_with(0, 9000, {}, Status::no_data)), ElementsAre(FieldsAre("", 1, true, 9000)));
  EXPECT_THAT(holdings_of(card_with(50, 9000, {process_of("ann", 1000)}, Status::partial)),
              ElementsAre(FieldsAre("", 0.5, false, 8000), FieldsAre("ann", 0.5, false, 1000)));
}

TEST(Holdings, AnInstanceIsItsShareOfTheCard) {
  auto card = card_with(std::nullopt, 3000, {process_of("ann", 1000, {}, "a"), process_of("bob", 2000, {}, "b")});
  const auto add_instance = [&](const std::string& uuid, double mib, double load) {
    card.instances.push_back(
        {.uuid = uuid,
         .gpu_instance = static_cast<int>(card.instances.size()),
         .metrics = {{Field::memory_total_mib, Value::known(mib)}, {Field::sm_active_percent, Value::known(load)}}});
  };
  add_instance("a", 40'000, 0);
  add_instance("b", 20'000, 70);
  add_instance("c", 20'000, 0);
  EXPECT_THAT(holdings_of(card), ElementsAre(FieldsAre("ann", 0.5, true, 1000), FieldsAre("bob", 0.25, false, 2000)));
}

TEST(Coverage, CountsEachSecondOnceInAnyOrder) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): every run is to be the same
  Coverage coverage;
  std::vector<int> counted(2000);
  std::vector<int> expected(2000);
  for (int stretch = 0; stretch < 150; ++stretch) {
    const auto from = static_cast<long>(random() % 1950);
    const auto to = from + static_cast<long>(random() % 30);
    std::fill(expected.begin() + from, expected.begin() + to, 1);
    coverage.add(WallTime(from * 1s), WallTime(to * 1s), [&](WallTime start, WallTime end) {
      for (; start < end; start += 1s) ++counted[start.time_since_epoch() / 1s];
    });
  }
  EXPECT_EQ(counted, expected);
}

TEST(UsageTally, ALongPauseAfterTheFirstSampleIsNotObserved) {
  const auto card = card_with(0, 1000, {process_of("ann", 1000)});
  const UsageReport report = tally({{frame_at(0s, card), frame_at(9h, card), frame_at(9h + 6min, card)}});
  EXPECT_DOUBLE_EQ(report.users().at(0).totals.gpu_hours, 0.1);
}

TEST(UsageTally, AJobBetweenTwoStepsIsNotNamedAsIdle) {
  std::vector<Frame> frames{frame_at(0s, card_with(90, 1000, {process_of("ann", 1000)}))};
  const auto idle_after = [&](std::size_t samples, Duration later) {
    while (frames.size() <= samples)
      frames.push_back(frame_at(std::ssize(frames) * 30s, card_with(0, 1000, {process_of("ann", 1000)})));
    return tally({frames}, {.now = *frames.back().time + later}).cards.at(0).idle_now;
  };
  EXPECT_THAT(idle_after(3, 10s).value(), IsEmpty());
  EXPECT_THAT(idle_after(20, 10s).value(), ElementsAre(FieldsAre("ann", kMidnight + 30s, 1000, ElementsAre(7))));
  EXPECT_FALSE(idle_after(20, 1h));
}

// Jobs come, go, pause and grow; the card is lost now and then, and its counter starts again.
std::vector<Frame> eventful_day(unsigned seed) {
  std::mt19937 random(seed);
  const auto one_in = [&](unsigned count) { return random() % count == 0; };
  std::vector<Frame> frames;
  std::array<bool, 2> is_there{};
  bool is_busy = true;
  double joules = 0;
  for (long step = 0; step < 600; ++step) {
    std::vector<Process> processes;
    double mib = 0;
    for (std::size_t user = 0; user < is_there.size(); ++user) {
      is_there[user] ^= one_in(100);
      const auto own = static_cast<double>(1000 + random() % 500);
      if (is_there[user]) processes.push_back(process_of(user == 0 ? "ann" : "bob", own));
      if (is_there[user]) mib += own;
    }
    is_busy ^= one_in(60);
    DeviceSample card = card_with(is_busy ? 80 : 0, mib, processes);
    joules = one_in(200) ? 0 : joules + static_cast<double>(random() % 9000);
    card.metrics.set(Field::energy_j, Value::known(joules));
    card.metrics.set(Field::power_w, Value::known(static_cast<double>(random() % 700)));
    if (one_in(150)) card = {.device = card.device, .state = DeviceState::lost};
    if (one_in(150)) card.xids = {31};
    frames.push_back(frame_at(step * 30s, card));
  }
  return frames;
}

std::vector<Frame> thinned(const std::vector<Frame>& frames) {
  struct Kept final : FrameSink {
    void add(const Frame& frame) override { all.push_back(frame); }
    std::vector<Frame> all;
  } kept;
  Thinner thinner(kept);
  for (const Frame& frame : frames) thinner.add(frame);
  thinner.finish();
  return kept.all;
}

void expect_same(const UsageTotals& one, const UsageTotals& other) {
  EXPECT_NEAR(one.gpu_hours, other.gpu_hours, 1e-9);
  EXPECT_NEAR(one.idle_gpu_hours.value(), other.idle_gpu_hours.value(), 1e-9);
  EXPECT_NEAR(one.energy_j.value(), other.energy_j.value(), 1e-3);
  EXPECT_EQ(one.peak_memory_mib, other.peak_memory_mib);
}

TEST(Thinning, ChangesNoTotalAndLosesNoXid) {
  const auto xids = [](const Frame& frame) { return !frame.gpus[0].xids.empty(); };
  for (unsigned seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    const std::vector<Frame> all = eventful_day(seed);
    const std::vector<Frame> few = thinned(all);
    EXPECT_LT(few.size(), all.size() / 2);
    EXPECT_EQ(std::ranges::count_if(few, xids), std::ranges::count_if(all, xids));
    const CardUsage before = tally({all}).cards.at(0);
    const CardUsage after = tally({few}).cards.at(0);
    EXPECT_NEAR(before.observed_hours, after.observed_hours, 1e-9);
    expect_same(before.totals, after.totals);
    ASSERT_EQ(before.users.size(), after.users.size());
    for (std::size_t i = 0; i < before.users.size(); ++i) expect_same(before.users[i].totals, after.users[i].totals);
  }
}

TEST(Thinning, MakesNoGapWhereverAReaderStartsAndHidesNoneAfterTheFile) {
  const std::vector<Frame> few = thinned(eventful_day(1));
  for (std::size_t first = 0; first + 1 < few.size(); ++first) {
    Timeline timeline;
    for (std::size_t i = first; i < few.size(); ++i)
      ASSERT_FALSE(timeline.advance(few[i]).after_gap) << first << " " << i;
    EXPECT_TRUE(timeline.advance({.elapsed = *few.back().elapsed + 3min}).after_gap);
  }
}

}  // namespace
}  // namespace gpuvane::history
