#include "recording/size_cap.h"

#include <random>

#include <gmock/gmock.h>

#include "recording/byte_sources.h"
#include "recording/recording.h"

namespace gpuvane {
namespace {

struct CappedRun final : FrameSink {
  void add(const Frame& frame) override {
    seconds.push_back(*frame.elapsed / 1s);
    for (const int xid : frame.gpus.at(0).xids) xids.push_back(xid);
  }

  RecordingWriter::Append appender() {
    return [this](std::string_view more) { return !bytes.append(more).empty(); };
  }

  Frame frame_at(long second) {
    DeviceSample gpu{.device = device};
    gpu.metrics.set(Field::memory_used_mib, Value::known(static_cast<double>(random() % 80'000)));
    return {.elapsed = second * 1s, .gpus = {gpu}};
  }

  std::shared_ptr<const Device> device = std::make_shared<const Device>();
  std::minstd_rand random{1};  // NOLINT(bugprone-random-generator-seed): tests repeat
  std::string bytes;
  std::vector<long> seconds;
  std::vector<int> xids;
};

TEST(SizeCap, ALongRunIsThinnedOutAndKeepsItsEventsAndItsEnd) {
  constexpr std::size_t kCap = 100'000;
  constexpr long kSeconds = 20'000;
  CappedRun run;
  RecordingWriter writer(run.appender(), {}, 1s, kCap);
  for (long second = 0; second < kSeconds; ++second) {
    Frame frame = run.frame_at(second);
    if (second == 19'001) frame.gpus.front().xids = {79};
    writer.add(frame);
  }
  writer.finish({.exit = CommandExit{7}});

  EXPECT_LE(run.bytes.size(), kCap);
  const auto read = read_recording(bytes_of(run.bytes), run);
  ASSERT_TRUE(read);
  EXPECT_THAT(read->warnings, testing::IsEmpty());
  EXPECT_EQ(read->end.exit->status, 7);
  EXPECT_EQ(run.seconds.at(300), 300);
  EXPECT_GT(run.seconds.back(), kSeconds * 0.97);
  EXPECT_THAT(run.xids, testing::ElementsAre(79));
}

TEST(SizeCap, HoldsEvenIfEveryFrameHasAnEvent) {
  CappedRun run;
  RecordingWriter writer(run.appender(), {}, 1s, 50'000);
  for (long second = 0; second < 3000; ++second) {
    Frame frame = run.frame_at(second);
    frame.marks = {{"step", second * 1s}};
    writer.add(frame);
  }
  writer.finish({});
  EXPECT_LE(run.bytes.size(), 50'000U);
}

TEST(RecordingWriter, GoesOnWhereAKilledOneStopped) {
  CappedRun run;
  {
    RecordingWriter killed(run.appender(), {}, 1s);
    for (const long second : {0, 1, 2}) killed.add(run.frame_at(second));
  }
  RecordingWriter writer(run.appender(), {}, 1s);
  writer.continue_after(bytes_of(run.bytes));
  writer.add(run.frame_at(9));
  writer.finish({});

  const auto read = read_recording(bytes_of(run.bytes), run);
  ASSERT_TRUE(read) << read.error().message;
  EXPECT_THAT(read->warnings, testing::IsEmpty());
  EXPECT_THAT(run.seconds, testing::ElementsAre(0, 1, 2, 9));
}

}  // namespace
}  // namespace gpuvane
