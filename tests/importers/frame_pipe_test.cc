// Logs that are long enough for their frames to reach the sink on a second thread.

#include <atomic>
#include <functional>
#include <new>
#include <thread>

#include <gmock/gmock.h>

#include "importers/import.h"

namespace gpuvane {
namespace {

// The source and the sink of a log that has a row of 200 bytes each second, and never ends.
struct EndlessLog final : FrameSink {
  std::function<void()> on_second_thread = [] {};
  bool is_stopped = false;  // the sink may set this, and the source reads it
  std::size_t frames = 0;
  std::size_t frames_out_of_order = 0;
  std::atomic<bool> is_reading = false;
  std::atomic<int> frames_during_reads = 0;
  std::thread::id caller = std::this_thread::get_id();

  Result<ImportResult> import() {
    std::string text = "elapsed,util,note\n";
    std::size_t rows = 0;
    const ByteSource source = [&](std::span<char> buffer) -> Result<std::size_t> {
      if (is_stopped) return failure("stopped");
      is_reading = true;
      while (text.size() < buffer.size()) text += fmt::format("{},5,{:x<190}\n", rows++, "");
      text.erase(0, text.copy(buffer.data(), buffer.size()));
      is_reading = false;
      return buffer.size();
    };
    return import_log(source, {}, *this);
  }

  void add(const Frame& frame) override {
    if (frame.elapsed != std::chrono::seconds(frames++)) ++frames_out_of_order;
    if (is_reading) ++frames_during_reads;
    if (std::this_thread::get_id() != caller) on_second_thread();
  }
};

TEST(FramePipe, TheSinkGetsFramesInOrderAndCanStopTheSource) {
  EndlessLog log;
  log.on_second_thread = [&] { log.is_stopped = log.frames > 60'000; };
  const auto result = log.import();
  ASSERT_FALSE(result);
  EXPECT_EQ(result.error().message, "stopped");
  EXPECT_EQ(log.frames_out_of_order, 0);
  EXPECT_EQ(log.frames_during_reads, 0);
}

TEST(FramePipe, ASinkThatThrowsEndsTheImport) {
  EndlessLog log;
  log.on_second_thread = [] { throw std::bad_alloc(); };
  const auto result = log.import();
  ASSERT_FALSE(result);
  EXPECT_EQ(result.error().message, "out of memory");
}

TEST(FramePipe, FramesOfLongLinesDoNotPileUp) {
  struct Counter final : FrameSink {
    void add(const Frame& /*frame*/) override { ++frames; }
    std::size_t frames = 0;
  } sink;
  std::string text = "elapsed,index,util,name\n";
  std::size_t rows = 0;
  const ByteSource source = [&](std::span<char> buffer) -> Result<std::size_t> {
    if (sink.frames > 0 || rows > 1000) return failure("stopped");
    while (text.size() < buffer.size()) text += fmt::format("{},0,5,{}\n", rows++, std::string(20'000, 'x'));
    text.erase(0, text.copy(buffer.data(), buffer.size()));
    return buffer.size();
  };
  EXPECT_FALSE(import_log(source, {}, sink));
  EXPECT_LT(rows, 500);
}

}  // namespace
}  // namespace gpuvane
