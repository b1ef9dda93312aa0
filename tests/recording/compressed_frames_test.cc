#include "recording/compressed_frames.h"

#include <gmock/gmock.h>

namespace gpuvane {
namespace {

void fill_buffer(CompressedFrameBuffer& buffer, int seconds) {
  Frame frame{.gpus = {{.device = std::make_shared<Device>(Device{.name = "card"})}}};
  for (int second = 0; second < seconds; ++second) {
    frame.elapsed = second * 1s;
    frame.gpus[0].metrics.set(Field::memory_used_mib, Value::known(second * second % 9973));
    buffer.add(frame);
  }
}

TEST(CompressedFrameBuffer, ReadsFromAnyFrameWithItsNames) {
  CompressedFrameBuffer buffer(1 << 20, 1h);
  fill_buffer(buffer, 300);
  for (const int number : {299, 0, 127, 128, 200}) {
    const Frame frame = buffer.read_from(number).at(0);
    EXPECT_EQ(frame.elapsed, number * 1s);
    EXPECT_EQ(frame.gpus.at(0).metrics.number(Field::memory_used_mib), number * number % 9973);
    EXPECT_EQ(frame.gpus.at(0).device->name, "card");
  }
}

TEST(CompressedFrameBuffer, DropsTheOldestPastEitherBound) {
  CompressedFrameBuffer by_age(1 << 20, 500s);
  fill_buffer(by_age, 2000);
  EXPECT_THAT(by_age.end() - by_age.begin(), ::testing::AllOf(::testing::Ge(500), ::testing::Lt(800)));

  CompressedFrameBuffer by_size(1000, 1h);
  fill_buffer(by_size, 2000);
  EXPECT_GT(by_size.begin(), 1000);
  EXPECT_EQ(by_size.read_from(by_size.begin()).at(0).elapsed, by_size.begin() * 1s);
}

}  // namespace
}  // namespace gpuvane
