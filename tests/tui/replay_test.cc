#include "tui/sources/replay.h"

#include "engine/fake_backend.h"
#include "tui/stage.h"

namespace gpuvane::tui {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

// 600 s in which the load of GPU 0 rises. GPU 1 is lost from 400 to 449 s.
void set_readings_at(Stage& stage, int second) {
  stage.set(0, {{Field::utilization_percent, 50 + second / 15.0}, {Field::memory_used_mib, 1000}});
  stage.frame.gpus[1].state = second >= 400 && second < 450 ? DeviceState::lost : DeviceState::ok;
}

class Replaying : public ::testing::Test {
 protected:
  static std::unique_ptr<SeekableRun> record() {
    return *SeekableRun::load([](FrameSink& sink) {
      Stage stage(2);
      for (int second = 0; second <= 600; ++second) {
        set_readings_at(stage, second);
        stage.frame.elapsed = second * 1s;
        stage.frame.time = Stage::kStart + second * 1s;
        sink.add(stage.frame);
      }
      return std::pair(RunStart{.host = "node1"}, RunEnd());
    });
  }

  // Gives the position afterwards, in seconds.
  long after(std::string_view keys, Duration wait = 0s) {
    for (const Key& key : KeyDecoder().feed(keys)) {
      if (const auto request = press(key, replay_.scene(), {80, 24}, view_)) reply_ = *replay_.carry_out(*request);
    }
    replay_.catch_up(view_);
    clock_.advance(wait);
    replay_.catch_up(view_);
    return replay_.scene().playback->position / 1s;
  }

  ManualClock clock_;
  Replay replay_{record(), "ml", clock_};
  View view_;
  std::string reply_;
};

TEST_F(Replaying, PlaysPausesAndChangesSpeed) {
  EXPECT_EQ(after("", 3s), 3);
  EXPECT_EQ(after("]]", 3s), 15);
  EXPECT_EQ(after("[[[", 4s), 17);
  EXPECT_EQ(after(" ", 1h), 17);
  EXPECT_EQ(after("9 ", 1h), 600);
  EXPECT_THAT(picture_of(replay_.scene(), view_, {80, 24}), HasSubstr("END"));
  EXPECT_EQ(after(" "), 0);
}

TEST_F(Replaying, StepsAndSeeksWithinTheRun) {
  EXPECT_EQ(after(",..", 1min), 2);
  EXPECT_EQ(after("lllh"), 22);
  EXPECT_EQ(after("--l"), 72);
  EXPECT_EQ(after("5"), 300);
  EXPECT_EQ(after("$.l"), 600);
  EXPECT_EQ(after("0h"), 0);
}

TEST_F(Replaying, JumpsToFindings) {
  EXPECT_EQ(after("n", 1min), 400);
  EXPECT_THAT(picture_of(replay_.scene(), view_, {80, 24}), HasSubstr("GPU 1  lost"));
  EXPECT_EQ(after(","), 399);
  EXPECT_THAT(picture_of(replay_.scene(), view_, {80, 24}), Not(HasSubstr("lost")));
  EXPECT_EQ(after("$N"), 400);
  EXPECT_EQ(after("n"), 400);
  EXPECT_EQ(reply_, "there is no later finding");
}

TEST_F(Replaying, GoingBackShowsWhatTheLiveScreenShowed) {
  const auto stored = record();
  const auto picture = [](const Model& model) {
    return picture_of({.model = model, .findings = model.findings().present()}, {.zoom = 1}, {100, 30});
  };
  Stage live(2);
  std::map<int, std::string, std::greater<>> seen;
  for (const int second : {0, 127, 128, 255, 256, 257, 420, 599}) {
    live.run(second + 1 - static_cast<int>(live.model.frames()), [&](int now) { set_readings_at(live, now); });
    seen[second] = picture(live.model);
  }
  for (const auto& [second, expected] : seen) {
    stored->seek_to(second);
    EXPECT_EQ(picture(stored->model()), expected) << second;
  }
}

}  // namespace
}  // namespace gpuvane::tui
