#include <future>
#include <stdexcept>

#include <gmock/gmock.h>

#include "base/thread.h"
#include "engine/fake_backend.h"
#include "engine/ticker.h"
#include "engine/watch.h"

namespace gpuvane {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr Field kFast = Field::utilization_percent;

// Never destroyed, like the real one: an abandoned worker may still read it.
ManualClock& manual_clock = *new ManualClock;

class TwoGpus : public ::testing::Test {
 protected:
  Sampler sampler(FieldSet fields) { return {*engine, std::vector{0, 1}, {.fields = fields}}; }

  // A round in which GPU 1 is stuck and its deadline passes after GPU 0 has answered.
  Frame sample_while_stuck(Sampler& sampler) {
    const int reads = gpus[0]->reads_of(kFast);
    auto frame = std::async(std::launch::async, [&] { return sampler.sample(100ms); });
    gpus[1]->wait_until_stuck();
    while (gpus[0]->reads_of(kFast) == reads) std::this_thread::yield();
    Sampler(*engine, std::vector{0}, {}).sample(1s);  // returns when GPU 0's worker has nothing left to do
    // The sampler may read the clock for its deadline only after the first step, and then needs another.
    do manual_clock.advance(100ms);
    while (frame.wait_for(1s) != std::future_status::ready);
    return frame.get();
  }

  std::vector<std::shared_ptr<FakeGpu>> gpus{std::make_shared<FakeGpu>(), std::make_shared<FakeGpu>()};
  std::unique_ptr<Engine> engine =
      Engine::start({.backends = {fake_backend(gpus)}, .platform = {.clock = &manual_clock}}).value();
};

TEST_F(TwoGpus, AReadThatLacksMemoryIsMadeAgain) {
  Sampler both = sampler({kFast});
  both.sample(1s);
  gpus[1]->run_out_of_memory_once();
  EXPECT_EQ(both.sample(1s).gpus[1].metrics.number(kFast), 2);
}

TEST(Watch, CountsATickThatLacksMemoryAsMissed) {
  const auto engine = Engine::start({.backends = {fake_backend({std::make_shared<FakeGpu>()})}}).value();
  std::promise<void> ended;
  int frames = 0;
  const auto on_frame = [&](const Frame& /*frame*/) {
    ++frames;
    if (frames > 1 && frames <= 21) throw std::bad_alloc();
    return frames == 1;
  };
  Watch watch(*engine, {.gpus = {0}, .period = 1ms, .on_frame = on_frame, .on_end = [&] { ended.set_value(); }});
  ended.get_future().wait();
  EXPECT_GE(watch.stop().missed_ticks, 20);
  EXPECT_EQ(frames, 22);
}

TEST_F(TwoGpus, AReaderThatThrowsCostsOneRowOfOneFrame) {
  Sampler both = sampler({kFast});
  both.sample(1s);
  gpus[1]->throw_once();
  const Frame frame = both.sample(1s);
  EXPECT_EQ(frame.gpus[0].metrics.number(kFast), 2);
  EXPECT_EQ(frame.gpus[1].state, DeviceState::unresponsive);
  EXPECT_EQ(frame.gpus[1].metrics[kFast].status(), Status::error);
  EXPECT_THAT(frame.gpus[1].error, HasSubstr("a bug"));
  EXPECT_EQ(both.sample(1s).gpus[1].metrics.number(kFast), 2);
}

TEST(Watch, AnExceptionEndsItWithAnErrorAndWakesWhoeverWaits) {
  const auto engine = Engine::start({.backends = {fake_backend({std::make_shared<FakeGpu>()})}}).value();
  for (const int failing_frame : {1, 3}) {
    std::promise<void> ended;
    int frames = 0;
    const auto on_frame = [&](const Frame& /*frame*/) {
      if (++frames == failing_frame) throw std::logic_error("a bug");
      return true;
    };
    Watch watch(*engine, {.gpus = {0}, .period = 1ms, .on_frame = on_frame, .on_end = [&] { ended.set_value(); }});
    ended.get_future().wait();
    EXPECT_THAT(watch.require_first_frame().error().message, HasSubstr("a bug"));
    watch.stop();
    EXPECT_EQ(frames, failing_frame);
  }
}

TEST(Thread, WhateverEscapesIsReported) {
  const auto report_of = [](const std::function<void()>& body) {
    std::string report = "none";
    start_thread(body, [&](const Error& error) { report = error.message; })->join();
    return report;
  };
  EXPECT_EQ(report_of([] {}), "none");
  EXPECT_EQ(report_of([] { throw std::bad_alloc(); }), "out of memory");
  EXPECT_THAT(report_of([] { throw std::logic_error("a bug"); }), HasSubstr("a bug"));
  EXPECT_THAT(report_of([] { throw 7; }), HasSubstr("unknown kind"));
}

TEST_F(TwoGpus, EachFieldIsReadOnItsOwnCycle) {
  Sampler all =
      sampler({kFast, Field::memory_temperature_c, Field::power_limit_w, Field::max_clock_mhz, Field::fan_percent});
  for (int tick = 0; tick < 140; ++tick) {
    all.sample(500ms);
    manual_clock.advance(500ms);
  }
  EXPECT_EQ(gpus[0]->reads_of(kFast), 140);
  EXPECT_EQ(gpus[0]->reads_of(Field::memory_temperature_c), 70);  // once a second
  EXPECT_EQ(gpus[0]->reads_of(Field::power_limit_w), 8);          // every nine seconds
  EXPECT_EQ(gpus[0]->reads_of(Field::fan_percent), 2);            // unsupported: once a minute
  EXPECT_EQ(gpus[0]->reads_of(Field::max_clock_mhz), 1);
  EXPECT_EQ(gpus[0]->reads_of(Field::power_w), 0);  // not watched
}

TEST_F(TwoGpus, ACostlyCallThatKeepsFailingIsTriedOnceASecond) {
  Sampler failing = sampler({Field::bar1_total_mib});
  for (int tick = 0; tick < 8; ++tick) {
    failing.sample(250ms);
    manual_clock.advance(250ms);
  }
  EXPECT_EQ(gpus[0]->reads_of(Field::bar1_total_mib), 2);
}

TEST_F(TwoGpus, AValueKeepsTheTimeAtWhichItWasRead) {
  Sampler both = sampler({kFast, Field::power_limit_w});
  const WallTime first = *both.sample(1s).time;
  manual_clock.advance(1s);
  const Metrics metrics = both.sample(1s).gpus[0].metrics;
  EXPECT_EQ(metrics[kFast].time(), first + 1s);
  EXPECT_EQ(metrics[Field::power_limit_w].time(), first);
}

TEST_F(TwoGpus, AHungDeviceCostsOneRowAndComesBackByItself) {
  Sampler both = sampler({kFast});
  both.sample(100ms);
  gpus[1]->hang(true);
  // It is only late at first, and unresponsive once its call has lasted a second.
  for (const auto& [expected_read, state] : {std::pair(2, DeviceState::ok), std::pair(3, DeviceState::unresponsive)}) {
    const Frame frame = sample_while_stuck(both);
    manual_clock.advance(1s);
    EXPECT_EQ(frame.gpus[0].metrics.number(kFast), expected_read);
    EXPECT_EQ(frame.gpus[1].state, state);
    EXPECT_EQ(frame.gpus[1].metrics[kFast].status(), Status::stale);
  }
  gpus[1]->hang(false);
  EXPECT_EQ(both.sample(100ms).gpus[1].state, DeviceState::ok);
}

TEST_F(TwoGpus, ALateAnswerIsShownOnlyWhileItIsRecent) {
  for (const auto& [delay, status] : {std::pair(200ms, Status::ok), std::pair(5000ms, Status::stale)}) {
    Sampler both = sampler({kFast});
    gpus[1]->hang(true);
    sample_while_stuck(both);
    gpus[1]->hang(false);
    Sampler(*engine, std::vector{1}, {}).sample(1s);
    manual_clock.advance(delay);
    gpus[1]->hang(true);
    EXPECT_EQ(sample_while_stuck(both).gpus[1].metrics[kFast].status(), status);
    gpus[1]->hang(false);
    both.sample(1s);
  }
}

TEST_F(TwoGpus, ALostDeviceKeepsItsIndexAndShowsNothingOld) {
  Sampler both = sampler({kFast, Field::power_limit_w});
  both.sample(1s);
  gpus[0]->lose(true);
  const Frame frame = both.sample(1s);
  EXPECT_EQ(frame.gpus[0].state, DeviceState::lost);
  EXPECT_EQ(frame.gpus[0].device->name, "Fake");
  EXPECT_EQ(frame.gpus[0].metrics[Field::power_limit_w].status(), Status::error);
  EXPECT_EQ(frame.gpus[1].index(), 1);

  gpus[0]->lose(false);
  EXPECT_EQ(both.sample(1s).gpus[0].metrics.number(Field::power_limit_w), 2);
}

TEST_F(TwoGpus, EachConsumerSeesEachXidOnce) {
  Sampler one = sampler({kFast});
  Sampler other = sampler({kFast});
  gpus[0]->raise(31);
  gpus[0]->raise(31);
  EXPECT_THAT(one.sample(1s).gpus[0].xids, ElementsAre(31, 31));
  EXPECT_THAT(other.sample(1s).gpus[0].xids, ElementsAre(31, 31));
  EXPECT_THAT(one.sample(1s).gpus[0].xids, IsEmpty());
}

TEST_F(TwoGpus, WatchesKeepTheirOwnPeriodsAndFields) {
  Watch quick(*engine, {.gpus = {0, 1}, .query = {.fields = {kFast}}, .period = 10ms, .keep = 1h});
  Watch slow(*engine, {.gpus = {1}, .query = {.fields = {Field::power_w}}, .period = 30ms, .keep = 1h});
  const auto wait_for = [](const Watch& watch, Duration elapsed) {
    while (!watch.history().latest() || watch.history().latest()->elapsed != elapsed) std::this_thread::yield();
  };
  for (Duration elapsed = 0ms; elapsed <= 60ms; elapsed += 10ms) {
    if (elapsed > 0ms) manual_clock.advance(10ms);
    wait_for(quick, elapsed);
    wait_for(slow, elapsed - elapsed % 30ms);
  }
  History::Cursor quick_cursor = 0;
  History::Cursor slow_cursor = 0;
  EXPECT_EQ(quick.history().since(quick_cursor).size(), 7);
  EXPECT_EQ(slow.history().since(slow_cursor).size(), 3);
  EXPECT_EQ(slow.history().latest()->gpus.at(0).metrics.fields(), FieldSet{Field::power_w});
  EXPECT_EQ(gpus[0]->reads_of(Field::power_w), 0);
}

TEST_F(TwoGpus, AWatchStopsWhileADeviceHangs) {
  gpus[1]->hang(true);
  Watch watch(*engine, {.gpus = {0, 1}, .query = {.fields = {kFast}}});
  gpus[1]->wait_until_stuck();
  watch.stop();  // the clock stands still, so no deadline can be what ends the wait
  EXPECT_EQ(watch.history().latest(), nullptr);
  gpus[1]->hang(false);
}

TEST(Engine, WithoutAGpuItGivesEveryBackendsReason) {
  const auto absent = [](const char* why) {
    return [why](const Platform&) -> Result<std::vector<FoundDevice>> { return failure("{}", why); };
  };
  EXPECT_THAT(Engine::start({.backends = {absent("no A"), absent("no B")}}).error().message, HasSubstr("no A; no B"));
}

TEST(Engine, WithAGpuItKeepsTheOtherBackendsReasons) {
  const auto absent = [](const Platform&) -> Result<std::vector<FoundDevice>> { return failure("no A"); };
  const auto engine = Engine::start({.backends = {absent, fake_backend({std::make_shared<FakeGpu>()})}}).value();
  EXPECT_THAT(engine->backend_errors(), ElementsAre("no A"));
}

TEST(Engine, ABackendThatThrowsFailsTheStart) {
  const auto broken = [](const Platform&) -> Result<std::vector<FoundDevice>> { throw std::logic_error("a bug"); };
  EXPECT_THAT(Engine::start({.backends = {broken}}).error().message, HasSubstr("a bug"));
}

TEST(Ticker, LatenessDoesNotAddUpAndMissedTicksAreCounted) {
  const SteadyTime start(1h);
  Ticker ticker(start, 100ms);
  ticker.take(start + 130ms);
  EXPECT_EQ(ticker.next(), start + 200ms);
  ticker.take(start + 550ms);
  EXPECT_EQ(ticker.next(), start + 600ms);
  EXPECT_EQ(ticker.missed(), 3);
}

TEST(History, IsBoundedByAgeAndByNumber) {
  const auto kept = [](Duration keep, std::size_t most_frames) {
    History history(keep, most_frames);
    for (int second = 0; second < 10; ++second) history.add(std::make_shared<Frame>(Frame{.elapsed = second * 1s}));
    History::Cursor cursor = 0;
    std::vector<long> seconds;
    for (const auto& frame : history.since(cursor)) seconds.push_back(*frame->elapsed / 1s);
    EXPECT_THAT(history.since(cursor), IsEmpty());
    return seconds;
  };
  EXPECT_THAT(kept(2s, 100), ElementsAre(7, 8, 9));
  EXPECT_THAT(kept(1h, 2), ElementsAre(8, 9));
  EXPECT_THAT(kept(0s, 100), ElementsAre(9));
}

}  // namespace
}  // namespace gpuvane
