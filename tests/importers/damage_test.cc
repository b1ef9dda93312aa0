// Logs that are torn, wrong, too large, or no logs at all.

#include <random>

#include <gmock/gmock.h>

#include "base/text.h"
#include "importers/imported.h"

namespace gpuvane {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(Damage, UnreadableLinesAreCountedInOneWarning) {
  const Imported log(
      "timestamp, index, utilization.gpu [%], memory.used [MiB]\n"
      "2026/03/01 10:00:00.000, 0, 1 %, 5 MiB\n"
      "2026/03/01 10:00:01.000, 0, 2 %, 52026/03/01 10:00:02.000, 0, 3 %, 5 MiB\n"
      "Failed to initialize NVML: \x1B[31mUnknown Error\n"
      "03.000, 0, 4 %, 5 MiB\n"
      "2026/03/01 10:00:04.000, 0, 5 MiB, 5 MiB\n"
      "2026/03/01 10:00:05\n"
      "2026/03/01 10:00:06.000, 0, 7 %, 5 MiB\n");
  EXPECT_EQ(log.rounds(), "0:1 | 0:7");
  EXPECT_THAT(log.warnings, ElementsAre(HasSubstr("skipped 5 unreadable lines, the first at line 3")));
}

TEST(Damage, StrayWordsDoNotPassForAHeader) {
  const Imported log(
      "# gpu pwr sm fb\n0 70 1 500\nwrote the pid file\n0 70 2 500\nmemory is running low\n0 70 3 500\n");
  EXPECT_EQ(log.rounds(), "0:1 | 0:2 | 0:3");
}

TEST(Damage, ImpossibleValuesAreNotBelieved) {
  const Imported log("gpu,util,used,total\n0,8700,5,10\n0,1,-5,10\n0,2,11,10\n");
  EXPECT_EQ(log.rounds(), "0:error | 0:1 | 0:2");
  EXPECT_EQ(log.rounds(Field::memory_used_mib), "0:5 | 0:error | 0:error");
  EXPECT_THAT(log.warnings, ElementsAre(HasSubstr("ignored 3 impossible values, the first at line 2")));
}

TEST(Damage, ALastLineWithoutItsEndIsBelievedOnlyIfItCannotBeCut) {
  for (const auto& [text, frames] : std::vector<std::pair<const char*, std::size_t>>{
           {"gpu,memory\n0,40210\n0,402", 1},
           {"gpu,memory\n0,40210\n0,40215", 2},
           {"gpu,memory\n0,40210 MiB\n0,4 MiB", 2},
           {"gpu,power\n0,387.26\n0,387.2", 1},
           {"gpu,power\n0,387.26\n0,99.26", 2},
           {"gpu,util\n0,100\n0,10", 1},
           {"gpu,util\n0,100\n0,87", 2},
           {"gpu,util\n0,100\n0,0", 2},
       }) {
    EXPECT_EQ(Imported(text).frames.size(), frames) << text;
  }
}

TEST(Damage, AGpuThatTheDriverCannotReachIsLost) {
  const std::string start = "index, pci.bus_id, util\n0, 00000000:3B:00.0, 1\n1, 00000000:AF:00.0, 2\n";
  for (const char* gpu : {"GPU1: 0000:AF:00.0: ", "GPU 0000:AF:00.0: ", "GPU0000:AF:00.0: "}) {
    const Imported log(fmt::format(
        "{}Unable to determine the device handle for {}Unknown Error\n0, 00000000:3B:00.0, 3\n", start, gpu));
    ASSERT_EQ(log.rounds(), "0:1 1:2 | 0:3 1:no_data") << gpu;
    EXPECT_EQ(log.frames[1].gpus[1].state, DeviceState::lost);
    EXPECT_EQ(log.frames[1].gpus[1].error, "Unknown Error");
    EXPECT_THAT(log.warnings, IsEmpty());
  }
  const Imported untold(start + "Unable to determine the device handle for GPU 0000:01:00.0: GPU is lost\n");
  EXPECT_EQ(untold.rounds(), "0:1 1:2");
  EXPECT_THAT(untold.warnings, ElementsAre(HasSubstr("Unable to determine")));
}

TEST(Damage, ATornJsonLineCostsOnlyItself) {
  const std::string line = R"({"gpus": [{"index": 0, "metrics": {"utilization_percent": 5}}]})";
  for (std::size_t cut = 1; cut < line.size(); ++cut) {
    const Imported log(fmt::format("{0}\n{1}\n{0}\n", line, line.substr(0, cut)));
    EXPECT_EQ(log.rounds(), "0:5 | 0:5");
    EXPECT_THAT(log.warnings, ElementsAre(HasSubstr("1 unreadable line, at line 2")));
  }
}

TEST(Damage, WhatIsNoLogIsExplained) {
  for (const auto& [text, why] : std::vector<std::pair<const char*, const char*>>{
           {"\n\n", "the log is empty"},
           {"Dear Ann,\nhello\n", "line 1 is 'Dear Ann,'"},
           {"index, utilization.gpu [%]\n", "ends before its first row"},
           {"pid, used_gpu_memory [MiB]\n4242, 500 MiB\n", "a list of processes"},
           {"\x1F\x8B\x08", "zcat"},
           {"\x89PNG\r\n\x1A\n", "is not UTF-8"},
           {"5 %\na\nb\nc\nd\ne\nf\ng\nh\ni\nj\n", "line 1 is '5 %'"},
           {R"({"name": "left-pad"})", R"(line 1 is '{"name")"},
           {R"({"schema": 2, "gpus": []})", "schema 2 is newer"},
       }) {
    EXPECT_THAT(Imported(text).error, HasSubstr(why));
  }
}

TEST(Damage, AFailedReadIsNotTheEndOfTheLog) {
  Imported sink("");
  const auto result = import_log([](std::span<char>) -> Result<std::size_t> { return failure("disk gone"); }, {}, sink);
  EXPECT_EQ(result.error().message, "disk gone");
}

TEST(Damage, ASpreadsheetsErrorCostsOnlyItsCell) {
  EXPECT_EQ(Imported("gpu,util,power\n0,5,70\n0,6,#DIV/0!\n0,7,#VALUE!\n").rounds(), "0:5 | 0:6 | 0:7");
}

TEST(Limits, AreReachedButNotPassed) {
  std::string gpus = "index,util\n";
  for (int i = 0; i < 256; ++i) gpus += fmt::format("{},5\n", i);
  EXPECT_EQ(Imported(gpus).frames.at(0).gpus.size(), 256);
  EXPECT_THAT(Imported(gpus + "256,5\n").error, HasSubstr("limit of 256 GPUs"));

  const std::string longest = "#" + std::string((1 << 20) - 1, 'x');
  EXPECT_EQ(Imported("gpu,util\n0,5\n" + longest + "\n").rounds(), "0:5");
  EXPECT_EQ(Imported("gpu,util\n0,5\n" + longest + "x\n").error, "line 3 is longer than the limit of 1 MiB");

  const auto nested = [](std::size_t depth) {
    return R"({"gpus": [{"index": 0, "state": "ok"}], "x": )" + std::string(depth - 1, '[') +
           std::string(depth - 1, ']') + "}";
  };
  EXPECT_EQ(Imported(nested(64)).frames.size(), 1);
  EXPECT_THAT(Imported(nested(65)).error, HasSubstr("limit of 64"));

  std::string processes = R"({"gpus": [{"index": 0, "state": "ok", "processes": [0)";
  for (int i = 0; i < 65'536; ++i) processes += ",0";
  EXPECT_THAT(Imported(processes + "]}]}").error, HasSubstr("limit of 65,536 processes"));
}

TEST(Limits, ALineThatEndsInAStringHidesNoNestingFromTheCount) {
  const std::string start = "{\"period\": {\"duration\": 1000}, \"rc6\": {\"value\": 1}, \"a\": \"\n";
  const std::string nested = "\", \"b\": " + std::string(100, '[') + std::string(100, ']') + ", \"c\": \"\n\"}\n";
  EXPECT_THAT(Imported(start + nested).frames, IsEmpty());
}

TEST(Limits, AClockThatKeepsLeapingAheadAddsUpTo250Years) {
  std::string text = "elapsed,util\n";
  for (int i = 0; i < 9; ++i) text += "0,5\n1,5\n999999998,5\n999999999,5\n";
  EXPECT_EQ(Imported(text).elapsed_s().back(), 250.0 * 365 * 86'400);
}

TEST(Limits, ALogLargerThanTheBufferLosesNoRow) {
  const std::string padding(1000, 'x');
  std::string text = "gpu,memory,note\n";
  for (int i = 0; i < 9000; ++i) text += fmt::format("0,{},{}\n", i, padding);
  const Imported log(text);
  ASSERT_EQ(log.frames.size(), 9000);
  for (int i = 0; i < 9000; ++i) ASSERT_EQ(log.frames[i].gpus[0].metrics.number(Field::memory_used_mib), i);
}

constexpr std::array<std::string_view, 5> kSoundLogs{
    "timestamp, index, utilization.gpu [%], memory.used [MiB]\n"
    "2026/03/01 10:00:00.123, 0, 100, 40210\n2026/03/01 10:00:00.125, 1, 100, 40210\n"
    "2026/03/01 10:00:01.123, 0, 100, 40210\n2026/03/01 10:00:01.125, 1, 100, 40210\n",
    "=== 2026-03-01 10:00:00 ===\n0, 100 %, 41 %, 40210 MiB, 81559 MiB, 66\n"
    "=== 2026-03-01 10:00:01 ===\n0, 100 %, 41 %, 40210 MiB, 81559 MiB, 66\n",
    "#Time gpu sm fb\n#HH:MM:SS Idx % MB\n10:00:00 0 100 40210\n10:00:01 0 100 40210\n",
    "t;util;used\n1,000;100;40.210\n1,001;100;40.210\n2,000;100;40.210\n2,001;100;40.210\n",
    R"({"time": "2026-03-01T10:00:00Z", "gpus": [{"index": 0, "metrics": {"memory_used_mib": 40210}}]})"
    "\n",
};

TEST(Property, ALogCutAnywhereAfterItsFirstRowInventsNoValue) {
  for (const std::string_view text : kSoundLogs) {
    const std::size_t first_row_end = text.find('\n', text.find("210"));
    for (std::size_t size = first_row_end; size <= text.size(); ++size) {
      const Imported log(text.substr(0, size));
      ASSERT_THAT(log.error, IsEmpty()) << text.substr(0, size);
      for (const Frame& frame : log.frames) {
        for (const DeviceSample& gpu : frame.gpus) {
          ASSERT_EQ(gpu.metrics.number(Field::memory_used_mib), 40210) << text.substr(0, size);
        }
      }
    }
  }
}

TEST(Property, ALogCutWithinItsFirstSampleSaysSo) {
  for (const auto& [log, from] : {std::pair(0, "gpu [%]"), {1, "00 ==="}, {2, "sm fb"}, {3, "used"}, {4, "{"}}) {
    const std::string_view text = kSoundLogs.at(log);
    for (std::size_t size = text.find(from) + std::string_view(from).size(); size < text.find("210"); ++size) {
      const Imported cut(text.substr(0, size));
      // An empty last cell claims no value.
      if (!cut.frames.empty() && !is_digit(text[size - 1])) continue;
      EXPECT_THAT(cut.error + (cut.warnings.empty() ? "" : cut.warnings.back()),
                  testing::AnyOf(HasSubstr("cut off"), HasSubstr("ends before its first row")))
          << text.substr(0, size);
    }
  }
}

void expect_sound(const Frame& frame) {
  EXPECT_FALSE(frame.gpus.empty());
  int last_index = -1;
  for (const DeviceSample& gpu : frame.gpus) {
    EXPECT_LT(std::exchange(last_index, gpu.index()), gpu.index());
    EXPECT_LE(gpu.metrics.number(Field::utilization_percent).value_or(0), 100);
    EXPECT_GE(gpu.metrics.number(Field::memory_used_mib).value_or(0), 0);
    EXPECT_EQ(gpu.device->name, printable(gpu.device->name));
  }
}

TEST(Property, AnyDamageGivesSoundFramesOrAnError) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int run = 0; run < 400 && !HasFailure(); ++run) {
    std::string text(kSoundLogs[run % kSoundLogs.size()]);
    for (auto edits = 1 + random() % 4; edits > 0; --edits) {
      const std::string_view donor = kSoundLogs[random() % kSoundLogs.size()];
      std::string patch(donor.substr(random() % donor.size(), random() % 40));
      if (random() % 4 == 0) patch = static_cast<char>(random());
      text.replace(random() % (text.size() + 1), random() % 40, patch);
    }
    SCOPED_TRACE(text);
    const Imported log(text);
    EXPECT_TRUE(!log.frames.empty() || !log.error.empty());
    EXPECT_TRUE(std::ranges::is_sorted(log.elapsed_s()));
    for (const Frame& frame : log.frames) expect_sound(frame);
    for (const std::string& warning : log.warnings) EXPECT_EQ(warning, printable(warning));
  }
}

}  // namespace
}  // namespace gpuvane
