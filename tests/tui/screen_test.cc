#include <fcntl.h>

#include <random>

#include "base/file_creation.h"
#include "tui/draw/words.h"
#include "tui/stage.h"
#include "tui/terminal/painter.h"

namespace gpuvane::tui {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::StartsWith;

// The snapshots catch any change in how the screen looks. The tests after them check that its content is right.
void expect_snapshot(std::string_view name, Stage& stage, Size size) {
  stage.size = size;
  const std::string path = fmt::format("{}/{}-{}x{}.txt", SNAPSHOT_FOLDER, name, size.width, size.height);
  if (environment("GPUVANE_UPDATE_SNAPSHOTS")) {
    ASSERT_TRUE(replace_file(path, Privacy::open, stage.screen()));
  }
  EXPECT_EQ(stage.screen(), read_file(path, 1 << 20).value_or("")) << "to accept it, set GPUVANE_UPDATE_SNAPSHOTS=1";
}

Stage wavy_stage(int gpus) {
  Stage stage(gpus);
  for (int gpu = 0; gpu < gpus; ++gpu)
    stage.start(gpu, 100 + gpu, {.user = "ml", .command = fmt::format("python sweep.py {}", gpu / 8)}, 1024, 50, 99);
  stage.run(100, [&](int second) {
    for (int gpu = 0; gpu < gpus; ++gpu) {
      const double load = std::abs((2 * second + 13 * gpu) % 200 - 100);
      stage.set(gpu, {{Field::utilization_percent, load},
                      {Field::memory_used_mib, 1024 * (gpu + 9)},
                      {Field::power_w, 70 + 6 * load}});
    }
  });
  return stage;
}

TEST(Snapshot, EightGpus) {
  Stage stage = busy_stage();
  for (const Size size : {Size{40, 12}, {80, 24}, {132, 44}}) expect_snapshot("eight", stage, size);
}

TEST(Snapshot, OneGpuAndSixtyFour) {
  Stage one = wavy_stage(1);
  for (const Size size : {Size{80, 24}, {120, 32}}) expect_snapshot("one", one, size);
  Stage many = wavy_stage(64);
  for (const Size size : {Size{80, 24}, {160, 50}}) expect_snapshot("sixty-four", many, size);
}

TEST(Snapshot, Pages) {
  Stage stage = busy_stage();
  const auto pages = {std::pair("gpu", "jjj\r"), {"job", "\x1b\t\r"}, {"findings", "f"},
                      {"reservations", "r"},     {"help", "?"},       {"signal", "\x1bx"}};
  for (const auto& [name, keys] : pages) {
    stage.type(keys);
    expect_snapshot(name, stage, {80, 24});
  }
}

TEST(Screen, EightGpusLeaveTenProcessRowsEvenWithFindings) {
  Stage stage = busy_stage();
  for (int pid = 100; pid < 132; ++pid) stage.start(0, pid, {.user = "ml", .command = "worker"}, 10, 0);
  stage.run(1);
  EXPECT_THAT(stage.lines_with("H100"), SizeIs(8));
  EXPECT_THAT(stage.lines_with("◆"), SizeIs(2));
  EXPECT_THAT(stage.lines_with("worker"), SizeIs(10));
}

TEST(Screen, TroubleIsSaidInWords) {
  Stage stage = busy_stage();
  EXPECT_THAT(stage.lines_with("2 H100"), ElementsAre(EndsWith("88°C THERMAL")));
  EXPECT_THAT(stage.lines_with("6 H100"),
              ElementsAre(AllOf(StartsWith("6 H100 80GB n/a"), EndsWith("n/a n/a n/a STALE 12s"))));
  stage.fail(0, DeviceState::lost);
  stage.fail(7, DeviceState::asleep);
  stage.run(1);
  EXPECT_THAT(stage.lines_with("0 H100"), ElementsAre(EndsWith("LOST")));
  EXPECT_THAT(stage.lines_with("7 H100"), ElementsAre(HasSubstr("ASLEEP")));
}

TEST(Screen, WhenSamplesStopComingEveryGpuIsStale) {
  Stage stage = wavy_stage(3);
  stage.overdue = 7s;
  EXPECT_THAT(stage.lines_with("STALE 7s"), SizeIs(3));
}

TEST(Screen, RedMeansTroubleAndNotLoad) {
  Stage stage(2);
  stage.set(0, {{Field::utilization_percent, 100},
                {Field::memory_used_mib, 75'000},
                {Field::power_w, 700},
                {Field::throttle_reasons, 0x4}});
  const auto red_cells = [&] {
    stage.run(20);
    Canvas canvas;
    canvas.reset({120, 40});
    draw_screen(Pane(canvas), stage.scene(), {});
    std::string red;
    for (int y = 0; y < 40; ++y) {
      for (const Cell& cell : canvas.row(y)) red += cell.style.ink == Ink::trouble ? cell.text() : "";
    }
    return red;
  };
  EXPECT_EQ(red_cells(), "");
  stage.fail(1, DeviceState::lost);
  EXPECT_THAT(red_cells(), HasSubstr("LOST"));
}

TEST(Screen, TheMemoryBarShowsWhatIsReserved) {
  Stage stage(2);
  stage.set(0, {{Field::memory_used_mib, 20'480}});
  stage.set(1, {{Field::memory_used_mib, 20'480}});
  stage.ledger_view.reservations = {
      {.gpu = 0, .reserved_mib = 61'440, .unallocated_mib = 40'960, .holder = {.user = "a"}},
      {.gpu = 1, .holder = {.user = "b"}}};
  stage.run(1);
  EXPECT_THAT(stage.lines_with("0 H100"), ElementsAre(EndsWith(" ■■■□□□□□□··· 20.0/80 70W 35°C □ a")));
  EXPECT_THAT(stage.lines_with("1 H100"), ElementsAre(EndsWith(" ■■■□□□□□□□□□ 20.0/80 70W 35°C □ b")));
}

TEST(Screen, RanksFoldIntoOneRowThatSumsThem) {
  Stage stage = busy_stage();
  stage.size = {132, 44};
  // 4 × 61440 MiB, the mean of the loads, 4 × 100% of a core, 200 minutes.
  EXPECT_THAT(stage.lines_with("train.py"),
              ElementsAre("0-3 4000 ml job 812 245760 245760 0 96 400 3h20m 4× python train.py --local-rank=0"));
  EXPECT_THAT(stage.lines_with("4 5000"),
              ElementsAre("4 5000 vision ctr 0123456789ab 11800 11800 +300 70 100 3h20m python finetune.py"));
  stage.type("t");
  EXPECT_THAT(stage.lines_with("train.py"), SizeIs(4));
}

TEST(Screen, ASumThatLacksARankIsALowerBoundEvenIfAnotherIsEstimated) {
  Stage stage(2);
  for (const int gpu : {0, 1}) stage.start(gpu, 10 + gpu, {.user = "ml", .command = "train"}, 0, 0, 9);
  stage.frame.gpus[0].processes[0].metrics.set(Field::memory_used_mib, Value::unknown(Status::error));
  stage.frame.gpus[1].processes[0].metrics.set(Field::memory_used_mib, Value::known(1000, Status::estimated));
  stage.run(1);
  EXPECT_THAT(stage.lines_with("train"), ElementsAre(StartsWith("0,1 10 ml ≥1000 ")));
}

TEST(Screen, ADividedCardIsNamedInItsVendorsWords) {
  Stage stage(2);
  stage.size = {132, 44};
  stage.frame.gpus[1].device = std::make_shared<Device>(Device{.index = 1, .name = "MI300X", .vendor = "amd"});
  for (DeviceSample& gpu : stage.frame.gpus) gpu.instances.resize(2);
  stage.run(1);
  EXPECT_THAT(stage.lines_with(" ×2"), ElementsAre(EndsWith("MIG ×2"), EndsWith("partition ×2")));
}

TEST(Screen, JobsThatOnlyLookAlikeDoNotFold) {
  Stage stage(1);
  stage.start(0, 1, {.user = "ml", .command = "train --seed 1"}, 1, 0, 50);
  stage.start(0, 2, {.user = "ml", .command = "train --seed 2"}, 1, 0, 50);
  stage.start(0, 3, {.user = "ml", .command = "train --seed 1"}, 1, 0, 51);
  stage.start(0, 4, {.user = "other", .command = "train --seed 1"}, 1, 0, 50);
  stage.run(1);
  EXPECT_THAT(stage.lines_with("train"), SizeIs(4));
}

TEST(Screen, ThePeakOutlastsASpike) {
  Stage stage(1);
  stage.start(0, 1, {.user = "ml", .command = "train"}, 0, 0);
  stage.run(100, [&](int second) {
    stage.frame.gpus[0].processes[0].metrics.set(Field::memory_used_mib, Value::known(second == 9 ? 900 : 200));
  });
  EXPECT_THAT(stage.lines_with("train"), ElementsAre(StartsWith("0 1 ml 200 900 0 ")));
}

TEST(Screen, TheJobsOfAHungGpuStayListedWithUnknownNumbersUntilTheyEnd) {
  Stage stage = busy_stage();
  stage.size = {132, 44};
  EXPECT_THAT(stage.lines_with("vllm"), ElementsAre(StartsWith("6 7000 ml n/a 20480 n/a ")));
  EXPECT_THAT(stage.screen(), HasSubstr("Processes of GPU 6 may be missing"));
  stage.vitals.erase(7000);
  EXPECT_THAT(stage.lines_with("vllm"), IsEmpty());
}

TEST(Screen, FindingsAndQueueEntriesAreOnTheMainPage) {
  Stage stage = busy_stage();
  stage.size = {132, 44};
  // (81920 - 11800) MiB at 300 MiB/min is 3.9 hours.
  EXPECT_THAT(stage.screen(), AllOf(HasSubstr("GPU 4  leaking 300 MiB/min, full in 4 h  pid 5000 vision"),
                                    HasSubstr("GPU 5  holds 40 GiB, idle for 6 min  pid 6000"),
                                    HasSubstr("vision has waited 6m for 2 idle GPUs  python big.py")));
}

TEST(Screen, AFindingNamesItsGpuOnceWhateverItsWords) {
  Stage stage(1);
  stage.fail(0, DeviceState::lost);
  stage.frame.gpus[0].error = "GPU 0 is gone";
  stage.run(1);
  EXPECT_THAT(stage.lines_with("◆"), ElementsAre("◆ GPU 0 lost: GPU 0 is gone"));
}

TEST(Screen, AnyOfTheMostGpusCanBeReached) {
  Stage stage(kMaxDevices);
  stage.fail(255, DeviceState::lost);
  stage.run(1);
  EXPECT_THAT(stage.screen(), AllOf(HasSubstr(" more"), Not(HasSubstr("255 LOST"))));
  stage.type("G");
  EXPECT_THAT(stage.screen(), HasSubstr("255 LOST"));
}

TEST(Screen, AJobsPageShowsItsEnginesAndMemoryRegions) {
  Stage stage(1);
  stage.start(0, 1, {.user = "ml", .command = "ffmpeg"}, 64, 40);
  stage.frame.gpus[0].processes[0].breakdown = std::make_shared<ProcessBreakdown>(
      ProcessBreakdown{{{Field::video_percent, 140}}, {{.name = "vram0", .resident = 64 << 20}}});
  stage.run(1);
  stage.type("G\r");
  EXPECT_THAT(stage.lines_with("vram0"), ElementsAre("video 140% vram0 64 MiB"));
}

TEST(Screen, ZoomingOutKeepsTheMeanLoadAndTheHighestMemory) {
  Stage stage(1);
  stage.run(3600, [&](int second) {
    stage.set(0,
              {{Field::utilization_percent, second % 2 * 100}, {Field::memory_used_mib, second == 70 ? 4096 : 1024}});
  });
  constexpr int kMinutes = 4;
  ASSERT_EQ(stage.model.time().slot_width(kMinutes), 1min);
  const GpuTrack& track = stage.model.track_of(stage.frame.gpus[0]);
  EXPECT_EQ(track.utilization.trend.at(kMinutes, 30), 50);
  EXPECT_EQ(track.memory_mib.trend.at(kMinutes, 58), 4096);
  EXPECT_EQ(track.memory_mib.trend.at(kMinutes, 57), 1024);
  EXPECT_EQ(track.memory_mib.trend.at(kMinutes, 60), std::nullopt);
  stage.type("----");
  EXPECT_THAT(stage.screen(), AllOf(HasSubstr("last 15m"), HasSubstr(" -30m ")));
}

TEST(Screen, ATimeWithoutSamplesIsAGapInTheHistory) {
  Stage stage(1);
  stage.set(0, {{Field::utilization_percent, 100}});
  stage.run(5);
  stage.frame.elapsed = 12s;
  stage.model.add(stage.frame);
  EXPECT_THAT(stage.screen(), HasSubstr("  ▇▇▇▇▇       ▇ "));
}

TEST(Screen, NoSizeKeyOrHostileInputBreaksIt) {
  Stage stage = busy_stage();
  const std::string hostile = "\x1b[2J\x07\xff\u202E全角e\u0301" + std::string(300, 'x');
  stage.start(1, 9, {.user = hostile, .command = hostile, .container = hostile}, 1e300, -5);
  stage.set(3, {{Field::utilization_percent, 1e300}, {Field::memory_total_mib, 0}, {Field::power_w, -1e300}});
  stage.run(15);
  const std::vector<std::string> keys{"j",
                                      "G",
                                      "g",
                                      "\r",
                                      "\t",
                                      "f",
                                      "r",
                                      "?",
                                      "\x1b",
                                      "/",
                                      "x",
                                      "s",
                                      "S",
                                      "t",
                                      "m",
                                      "c",
                                      "-",
                                      "+",
                                      "\x1b[6~",
                                      "\x1b[<65;3;15M",
                                      "\x1b[<0;3;5M",
                                      "\xe5"};
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): tests repeat
  Painter painter({.colours = Colours::none, .unicode = false});
  for (int round = 0; round < 400; ++round) {
    const int scale = round % 2 == 0 ? 1 : 10;
    stage.size = {1 + static_cast<int>(random() % (16 * scale)), 1 + static_cast<int>(random() % (5 * scale))};
    stage.type(keys[random() % keys.size()]);
    Canvas canvas;
    canvas.reset(stage.size);
    draw_screen(Pane(canvas), stage.scene(), stage.view);
    const std::string text = text_of(canvas);
    for (const std::string_view line : split(text, '\n')) {
      ASSERT_EQ(printable(line), line);
      ASSERT_LE(display_width(line), stage.size.width);
    }
    ASSERT_TRUE(
        std::ranges::all_of(painter.paint(canvas), [](char c) { return c == '\x1b' || (c >= ' ' && c <= '~'); }));
  }
}

TEST(Screen, EveryCharacterOfOurOwnHasAStandIn) {
  Stage stage = busy_stage();
  stage.size = {132, 44};
  for (const char* keys : {"s", "S", "j\r", "f", "r", "?"}) {
    stage.type(keys);
    Canvas canvas;
    canvas.reset(stage.size);
    draw_screen(Pane(canvas), stage.scene(), stage.view);
    std::string ascii(Painter({.unicode = false}).paint(canvas));
    for (std::size_t wide = 0; (wide = ascii.find("????")) != std::string::npos;) ascii.erase(wide, 4);
    EXPECT_EQ(std::ranges::count(ascii, '?'), 1) << "only the key for help, after " << keys;
  }
}

TEST(Words, ShortNamesKeepTheModel) {
  const auto name = [](const char* full, int width) { return short_name({.name = full}, width); };
  EXPECT_EQ(name("NVIDIA H100 80GB HBM3", 11), "H100 80GB");
  EXPECT_EQ(name("NVIDIA A100-SXM4-80GB", 11), "A100-SXM4");
  EXPECT_EQ(name("NVIDIA GeForce RTX 4090", 11), "RTX 4090");
  EXPECT_EQ(name("AMD Instinct MI300X", 11), "MI300X");
  EXPECT_EQ(name("AMD Radeon RX 7900 XTX", 11), "RX 7900 XTX");
  EXPECT_EQ(name("Intel(R) Arc(TM) A770 Graphics", 11), "A770");
  EXPECT_EQ(name("", 11), "n/a");
}

}  // namespace
}  // namespace gpuvane::tui
