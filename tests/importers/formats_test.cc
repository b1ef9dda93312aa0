// Sound logs, in every format and spelling.

#include <gmock/gmock.h>

#include "importers/imported.h"

namespace gpuvane {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::string_view kClassicValues =
    "utilization_percent=87 memory_busy_percent=41 memory_used_mib=40210 memory_total_mib=81559 temperature_c=66";

std::string utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

TEST(SmiCsv, GivesOneFramePerRoundAtTheTimeOfItsFirstRow) {
  use_central_european_time();
  const Imported log(
      "timestamp, index, name, uuid, pci.bus_id, utilization.gpu [%]\n"
      "2026/03/01 10:00:00.123, 0, NVIDIA H100, GPU-aa, 00000000:3B:00.0, 87 %\n"
      "2026/03/01 10:00:00.125, 1, NVIDIA L40S, GPU-bb, 00000000:AF:00.0, 12 %\n"
      "2026/03/01 10:00:01.623, 0, NVIDIA H100, GPU-aa, 00000000:3B:00.0, 90 %\n"
      "2026/03/01 10:00:01.630, 1, NVIDIA L40S, GPU-bb, 00000000:AF:00.0, 0 %\n");
  ASSERT_EQ(log.rounds(), "0:87 1:12 | 0:90 1:0");
  EXPECT_EQ(log.first_time(), "2026-03-01T09:00:00.123Z");
  EXPECT_THAT(log.elapsed_s(), ElementsAre(0, 1.5));
  EXPECT_EQ(*log.frames[1].gpus[1].device,
            (Device{.index = 1, .uuid = "GPU-bb", .name = "NVIDIA L40S", .pci = "0000:af:00.0"}));
  EXPECT_THAT(log.warnings, IsEmpty());
}

TEST(SmiCsv, ReadsTheSameHoweverItWasSaved) {
  const std::string header = "utilization.gpu [%], utilization.memory [%], memory.used [MiB], memory.total [MiB], temp";
  const std::string row = "87 %, 41 %, 40210 MiB, 81559 MiB, 66";
  const std::u16string wide = u"util,mem_util,mem_used,mem_total,temp\r\n87,41,40210,81559,66°C\r\n";
  const std::vector<std::string> texts{
      header + "\n" + row,
      header + "\r\n" + row + "\r\n",
      header + "\r" + row + "\r",
      "\uFEFF" + header + "\n\n,,,,\n" + row + "\n\n",
      "GPU memory,,,,\nRun 5, node 12\n\n" + header + "\n" + row + "\n",
      "# " + header + "\n# warm-up\n" + row + ",\n",
      std::string(3 << 20, '\0') + header + "\n" + row + "\n",
      header + "\n87, 41, 40210, 81559, 66\n",
      "sep=;\nutil;mem_util;mem_used;mem_total;temp\n87,0 %;41\u00A0%;40.210 MiB;81 559,00;66,0\n",
      "util\tmem_util\tmem_used\tmem_total\ttemp\n87%\t41%\t40210MiB\t81559MiB\t66°C\n",
      "\"util\",\"mem_util\",\"mem_used\",\"mem_total\",\"temp\"\n\"87 %\",\"41\",\"40,210\",\"81,559 MiB\",66\n",
      utf16(u"\uFEFF" + wide, false),
      utf16(u"\uFEFF" + wide, true),
  };
  for (const std::string& text : texts) {
    const Imported log(text, {}, 4093);
    EXPECT_EQ(log.first_values(), kClassicValues) << text.substr(0, 200);
    EXPECT_THAT(log.warnings, IsEmpty()) << text.substr(0, 200);
  }
}

TEST(SmiCsv, ANoBreakSpaceMayFallAcrossTwoChunks) {
  for (const std::string_view space : {"\u00A0", "\u202F"}) {
    for (std::size_t padding = 524'272; padding < 524'288; ++padding) {
      const Imported log(fmt::format("#{}\nused\n40{}210\n", std::string(padding, '-'), space));
      EXPECT_EQ(log.first_values(), "memory_used_mib=40210") << padding;
    }
  }
}

// In Windows-1252, \260 is the degree sign and \240 the no-break space.
TEST(SmiCsv, ACodePageIsReadOrNamed) {
  const Imported heading("util,used,Temp (\260C)\n87,500,66\n");
  EXPECT_EQ(heading.first_values(), "utilization_percent=87 memory_used_mib=500 temperature_c=66");
  EXPECT_THAT(heading.warnings, IsEmpty());

  const Imported column("util,used,temp\n87,500,66\260C\n");
  EXPECT_EQ(column.first_values(), "utilization_percent=87 memory_used_mib=500 temperature_c=66");
  EXPECT_EQ(Imported("util;used\n87\240%;40\240210\n").first_values(), "utilization_percent=87 memory_used_mib=40210");

  std::string text = "gpu;used\n";
  for (int i = 0; i < 100; ++i) text += "0;500\n";
  const Imported late_row(text + "0;40\222210\n");  // a curly apostrophe
  EXPECT_EQ(late_row.frames.size(), 100);
  EXPECT_THAT(late_row.warnings, testing::Contains(testing::HasSubstr("save the log as UTF-8")));

  const Imported without_byte_order_mark(utf16(u"util,used,temp\r\n87,500,66°C\r\n", false));
  EXPECT_EQ(without_byte_order_mark.first_values(), column.first_values());
}

TEST(SmiCsv, CardsOfTwoHostsAtOneIndexAreNotMerged) {
  const std::string header = "index,uuid,utilization.gpu\n";
  const std::string first = "0,GPU-11111111-1111-1111-1111-111111111111,10\n";
  const std::string second = "0,GPU-22222222-2222-2222-2222-222222222222,90\n";
  EXPECT_THAT(Imported(header + first + second + first).error, testing::HasSubstr("mixes several hosts"));
  EXPECT_THAT(Imported(header + first + first + second).warnings,
              testing::Contains(testing::HasSubstr("different hosts")));
}

TEST(SmiCsv, KnowsHeadingsAndUnits) {
  for (const auto& [text, values] : std::vector<std::pair<const char*, const char*>>{
           {"clocks.sm [MHz], clocks.mem [MHz]\n1980 MHz, 2619 MHz", "clock_mhz=1980 memory_clock_mhz=2619"},
           {"clocks.current.graphics, clocks.current.sm\n1, 2", "clock_mhz=2"},
           {"power.limit [W], power.draw.average [W]\n700.00 W, 64.25 W", "power_w=64.25 power_limit_w=700"},
           {"pstate, clocks_throttle_reasons.active\nP2, 0x0000000000000024",
            "performance_state=2 throttle_reasons=36"},
           {"index, remapped_rows.pending\n0, Yes", "remapped_rows_pending=1"},
           {"clocks_event_reasons_counters.sw_power_cap [us]\n2500000", "power_violation_s=2.5"},
           {"memory.used [GiB]\n1.5", "memory_used_mib=1536"},
           {"memory.used [MiB]\n1.5 GiB", "memory_used_mib=1536"},
           {"mem_used_bytes,power_mW\n2097152,70500", "memory_used_mib=2 power_w=70.5"},
           {"GPU Util (%),GPU Temp (°C),Memory Used (MB)\n5,60,7",
            "utilization_percent=5 memory_used_mib=7 temperature_c=60"},
           {"gpuUtil,memoryUsedMiB,clockMHz\n5,7,9", "utilization_percent=5 memory_used_mib=7 clock_mhz=9"},
           {"gpu,memory\n87 %,40 %", "utilization_percent=87"},
           {"Memory Used Mi B,GPUTemp\n7,60", "memory_used_mib=7 temperature_c=60"},
           {"gpu,mem\n87,41\n0,0", "utilization_percent=87"},
           {"load\n0.87\n1.0", "utilization_percent=87"},
           {"utilization_percent\n0.87\n1.0", "utilization_percent=0.87"},
           {"util,memory_used_percent\n87,40", "utilization_percent=87"},
           {"memory.total, memory.free, memory.reserved\n100, 60, 10",
            "memory_used_mib=30 memory_total_mib=100 memory_free_mib=60 memory_reserved_mib=10"},
       }) {
    EXPECT_EQ(Imported(std::string(text) + "\n").first_values(), values);
  }
}

TEST(SmiCsv, MarksUsedMemoryAsEstimatedWithoutTheReserve) {
  const Imported log("memory.total, memory.free\n100, 60\n");
  EXPECT_EQ(log.frames.at(0).gpus[0].metrics[Field::memory_used_mib], Value::known(40, Status::estimated));
}

TEST(SmiCsv, SaysWhyAValueIsUnknown) {
  const Imported log(
      "index, utilization.gpu [%]\n0, [N/A]\n1, [Insufficient Permissions]\n2, [Unknown Error]\n3, [GPU is "
      "lost]\n4,\n");
  ASSERT_EQ(log.rounds(), "0:not_supported 1:no_permission 2:error 3:error 4:no_data");
  EXPECT_EQ(log.frames[0].gpus[2].state, DeviceState::ok);
  EXPECT_EQ(log.frames[0].gpus[3].state, DeviceState::lost);
  EXPECT_EQ(log.frames[0].gpus[3].error, "GPU is lost");
  EXPECT_THAT(log.warnings, IsEmpty());
}

TEST(SmiCsv, TellsGpusApartByUuidOrAddress) {
  EXPECT_EQ(Imported("gpu_uuid, util\nGPU-b, 1\nGPU-a, 2\nGPU-a, 3\nGPU-b, 4\n").rounds(), "0:1 1:2 | 1:3 | 0:4");
  EXPECT_EQ(Imported("pci.bus_id, util\n00000000:3B:00.0, 1\n00000000:AF:00.0, 2\n00000000:3B:00.0, 3\n").rounds(),
            "0:1 1:2 | 0:3");
}

TEST(SmiCsv, DoesNotTakeRowNumbersForGpus) {
  EXPECT_EQ(Imported("id,time,util\n1,10,5\n2,11,6\n3,12,7\n").rounds(), "0:5 | 0:6 | 0:7");
  EXPECT_EQ(Imported("id,time,util\n1,10,5\n2,10,6\n1,11,7\n").rounds(), "1:5 2:6 | 1:7");
}

TEST(SmiCsv, SortsARoundButDoesNotFillItFromTheNext) {
  EXPECT_EQ(Imported("time,gpu,util\n1.000,1,5\n1.002,0,6\n2.000,1,7\n2.002,0,8\n").rounds(), "0:6 1:5 | 0:8 1:7");
  EXPECT_EQ(Imported("time,gpu,util\n1,1,5\n2,0,6\n2,1,7\n").rounds(), "1:5 | 0:6 1:7");
}

TEST(SmiCsv, FollowsARestartWithOtherColumns) {
  const Imported log("index, util, temp\n0, 5, 60\ntemp, util, index\n61, 6, 0\nindex, util, temp\n0, 7, 62\n");
  EXPECT_EQ(log.rounds(Field::temperature_c), "0:60 | 0:61 | 0:62");
  EXPECT_THAT(log.warnings, IsEmpty());
}

TEST(SmiCsv, TakesOneTimeBeforeAllRowsOfARound) {
  const Imported log("time,gpu,util\n10:00:00, 0, 5\n1, 6\n10:00:02, 0, 7\n1, 8\n");
  EXPECT_EQ(log.rounds(), "0:5 1:6 | 0:7 1:8");
  EXPECT_THAT(log.elapsed_s(), ElementsAre(0, 2));
}

TEST(Times, AreReadInEverySpelling) {
  use_central_european_time();
  // date -ud @1773392405
  for (const char* time : {"2026/03/13 10:00:05",
                           "2026-03-13T09:00:05Z",
                           "2026-03-13T10:00:05.000000",
                           "2026-03-13 04:00:05-05:00",
                           "2026-03-13T14:30:05+0530",
                           "2026-03-13 09:00:05 UTC",
                           "20260313_100005",
                           "20260313100005",
                           "2026-03-13_10-00-05",
                           "1773392405",
                           "1773392405.0",
                           "1773392405000",
                           "1773392405000000",
                           "1773392405000000000",
                           "13.03.2026 10:00:05",
                           "13/03/2026 10:00:05",
                           "3/13/26 10:00:05 AM",
                           "Fri Mar 13 10:00:05 CET 2026",
                           "Fri Mar 13 09:00:05 AM UTC 2026",
                           "Fri, 13 Mar 2026 09:00:05 +0000",
                           "13-Mar-2026 10:00:05"}) {
    EXPECT_EQ(Imported(fmt::format("time;util\n{};5\n", time)).first_time(), "2026-03-13T09:00:05.000Z") << time;
  }
  EXPECT_EQ(Imported("ts,util\n1773392405.123,5\n").first_time(), "2026-03-13T09:00:05.123Z");
  EXPECT_EQ(Imported("timestamp,util\n46094.5,5\n46094.5001,5\n").first_time(), "2026-03-13T11:00:00.000Z");
  EXPECT_EQ(Imported("Zeit,util\n2026-03-13 12:30:00 AM,5\n").first_time(), "2026-03-12T23:30:00.000Z");
}

TEST(Times, WithinAMinuteKeepTheirZone) {
  const Imported log("time,util\n2026-03-01T10:00:01+01:00,1\n2026-03-01T10:00:02.5+01:00,1\n2026-03-01T10:00:03Z,1\n");
  EXPECT_THAT(log.elapsed_s(), ElementsAre(0, 1.5, 3602));
}

TEST(Times, PassEvenlyWhenSummerTimeBeginsAndEnds) {
  use_central_european_time();
  EXPECT_THAT(Imported("time,util\n2026/03/29 01:59:59,1\n2026/03/29 03:00:00,1\n").elapsed_s(), ElementsAre(0, 1));
  const Imported autumn(
      "time,util\n2026/10/25 02:59:59,1\n2026/10/25 02:00:00,1\n2026/10/25 02:30:00,1\n2026/10/25 03:00:00,1\n");
  EXPECT_THAT(autumn.elapsed_s(), ElementsAre(0, 1, 1801, 3601));
  EXPECT_THAT(autumn.warnings, IsEmpty());
}

TEST(Times, WithoutDatesGiveOnlyElapsedTime) {
  const Imported midnight("time,util\n23:59:59,1\n00:00:01,1\n");
  EXPECT_EQ(midnight.first_time(), "none");
  EXPECT_THAT(midnight.elapsed_s(), ElementsAre(0, 2));
  EXPECT_THAT(Imported("elapsed_ms,util\n500,1\n750,1\n").elapsed_s(), ElementsAre(0, 0.25));
  EXPECT_THAT(Imported("timestamp,util\n59:59.5,1\n00:00.5,1\n").elapsed_s(), ElementsAre(0, 1));
}

TEST(Times, NeverRunBackwards) {
  const Imported log("time,util\n100,1\n102,1\n101,1\n103,1\n50,1\n51,1\n");
  EXPECT_THAT(log.elapsed_s(), ElementsAre(0, 2, 2, 3, 3, 4));
  EXPECT_THAT(log.warnings, ElementsAre(HasSubstr("steps back at sample 5")));
}

TEST(Times, ComeFromTheIntervalOnlyIfTheLogHasNone) {
  EXPECT_THAT(Imported("gpu,util\n0,1\n0,1\n").elapsed_s(), ElementsAre(-1, -1));
  EXPECT_THAT(Imported("gpu,util\n0,1\n0,1\n", {.interval = 5s}).elapsed_s(), ElementsAre(0, 5));
  EXPECT_THAT(Imported("t,gpu,util\n1,0,1\n2,0,1\n", {.interval = 5s}).elapsed_s(), ElementsAre(0, 1));
}

TEST(Times, DoNotGuessTheOrderOfDayAndMonth) {
  use_central_european_time();
  const Imported one_day("time,util\n01/02/2026 10:00:00,1\n01/02/2026 10:00:03,1\n");
  EXPECT_EQ(one_day.first_time(), "none");
  EXPECT_THAT(one_day.elapsed_s(), ElementsAre(0, 3));
  EXPECT_THAT(one_day.warnings, ElementsAre(HasSubstr("day/month or month/day")));
  EXPECT_EQ(Imported("time,util\n01/02/2026 23:59:59,1\n01/03/2026 00:00:00,1\n").first_time(),
            "2026-01-02T22:59:59.000Z");
  EXPECT_EQ(Imported("time,util\n01/02/2026 23:59:59,1\n02/02/2026 00:00:00,1\n").first_time(),
            "2026-02-01T22:59:59.000Z");
}

TEST(Dmon, ReadsDatesAndAnySetOfColumns) {
  use_central_european_time();
  const std::string header =
      "#Date       Time        gpu    pwr  gtemp  mtemp     sm    mem     fb   bar1    pci  rxpci\n"
      "#YYYYMMDD   HH:MM:SS    Idx      W      C      C      %      %     MB     MB   errs   MB/s\n";
  const Imported log(header +
                     " 20260301   10:00:00      0    631     63      -    100     10  19818      3      2     40\n"
                     " 20260301   10:00:00      1     70     30      -      0      0      4      3      0      0\n" +
                     header +
                     " 20260301   10:00:01      0    634     63      -     99     10  19818      3      2     41\n");
  EXPECT_EQ(log.rounds(), "0:100 1:0 | 0:99");
  EXPECT_EQ(log.first_time(), "2026-03-01T09:00:00.000Z");
  EXPECT_EQ(log.first_values(),
            "utilization_percent=100 memory_busy_percent=10 memory_used_mib=19818 temperature_c=63 power_w=631 "
            "pcie_rx_mib_per_s=40 pcie_replays=2 bar1_used_mib=3");
  EXPECT_THAT(log.warnings, IsEmpty());
  EXPECT_EQ(Imported("# gpu   pwr  temp\n# Idx     W     C\n    0    43    35\n").first_values(),
            "temperature_c=35 power_w=43");
}

TEST(ShellLoop, NeedsNoFlagsWithOrWithoutUnits) {
  use_central_european_time();
  for (const char* rows :
       {"0, 87 %, 41 %, 40210 MiB, 81559 MiB, 66\n1, 5 %, 1 %, 4 MiB, 81559 MiB, 30\n",
        "0, 87, 41, 40210, 81559, 66\n1, 5, 1, 4, 81559, 30\n", "0;87;41;40210;81559;66;\n1;5;1;4;81559;30;\n"}) {
    const Imported log(fmt::format("=== 2026-03-01 10:00:00.123 ===\n{0}=== 2026-03-01 10:00:02 ===\n{0}", rows));
    EXPECT_EQ(log.rounds(), "0:87 1:5 | 0:87 1:5");
    EXPECT_EQ(log.first_values(), kClassicValues);
    EXPECT_EQ(log.first_time(), "2026-03-01T09:00:00.123Z");
    EXPECT_THAT(log.elapsed_s(), ElementsAre(0, 1.877));
    EXPECT_THAT(log.warnings, IsEmpty());
  }
}

TEST(ShellLoop, ReadsFromTheMiddleOfARoundAndPastALostGpu) {
  const std::string marker = "=== 2026-03-01 10:00:00 ===\n";
  const std::string first = "0, 87, 41, 40210, 81559, 66\n";
  const Imported log("1, 5, 1, 4, 81559, 30\n" + marker + first + marker + first + marker + first);
  EXPECT_EQ(log.rounds(), "1:5 | 0:87 | 0:87 | 0:87");
}

TEST(ShellLoop, TakesTheOutputOfDateAndAHeaderEachRound) {
  const Imported log(
      "Sun Mar  1 10:00:00 UTC 2026\nutilization.gpu [%]\n1 %\n2 %\n"
      "Sun Mar  1 10:00:05 UTC 2026\nutilization.gpu [%]\n3 %\n4 %\n");
  EXPECT_EQ(log.rounds(), "0:1 1:2 | 0:3 1:4");
  EXPECT_THAT(log.elapsed_s(), ElementsAre(0, 5));
  EXPECT_THAT(log.warnings, IsEmpty());
}

constexpr std::string_view kSummary =
    "\n## GPU Monitoring Summary\n\n**Samples Collected**: 1\n\n| GPU | Avg Util |\n|-----|----------|\n| 0   | 87%    "
    "  |\n"
    "\n### Notable Events\n- 2026-03-01 10:03:12.500: Memory spike to 61230 MiB on GPU 0\n";

TEST(OwnFormats, TextAndCsvReadWithOrWithoutTheirHeadersAndSkipTheSummary) {
  use_central_european_time();
  for (const auto& [header, rows] : std::vector<std::pair<std::string, std::string>>{
           {"TIME                     GPU   UTIL  MEM-BUSY    MEM-USED   MEM-TOTAL   TEMP\n",
            "2026-03-01 10:00:00.123    0    87%       41%   40210 MiB   81559 MiB   66°C\n"
            "2026-03-01 10:00:00.123    1    n/a       n/a         n/a         n/a    n/a  lost\n"},
           {"time,index,utilization_percent,memory_busy_percent,memory_used_mib,memory_total_mib,temperature_c,state\n",
            "2026-03-01T09:00:00.123Z,0,87,41,40210,81559,66,ok\n2026-03-01T09:00:00.123Z,1,,,,,,lost\n"},
       }) {
    for (const std::string& start : {header, std::string()}) {
      const Imported log(fmt::format("{0}{2}{3}{1}{2}{3}", start, header, rows, kSummary));
      ASSERT_EQ(log.rounds(), "0:87 1:no_data | 0:87 1:no_data");
      EXPECT_EQ(log.first_values(), kClassicValues);
      EXPECT_EQ(log.first_time(), "2026-03-01T09:00:00.123Z");
      EXPECT_EQ(log.frames[1].gpus[1].state, DeviceState::lost);
      EXPECT_THAT(log.warnings, IsEmpty());
    }
  }
}

TEST(OwnFormats, TextReadsEveryFieldOfTheTable) {
  std::string header = "TIME  GPU";
  std::string row = "2026-03-01 10:00:00.123  0";
  for (const Field field : FieldSet::all_of_gpu()) {
    header += fmt::format("  {}", column_title(field));
    row += fmt::format("  {} {}", field == Field::throttle_reasons ? "0x7" : "7", info(field).unit);
  }
  const Imported log(header + "\n" + row + "\n");
  for (const Field field : FieldSet::all_of_gpu()) EXPECT_EQ(log.rounds(field), "0:7") << info(field).name;
}

TEST(OwnFormats, JsonKeepsAllThatAFrameHolds) {
  const Imported log(R"({"schema": 1, "host": "node1", "time": "2026-03-01T10:00:00.123Z", "new": [{}],
  "gpus": [{"index": 1, "state": "lost", "error": "fell off \"the bus\" {", "xids": [79]},
   {"index": 0, "uuid": "GPU-aa", "name": "H100\u001b", "vendor": "nvidia", "driver": "nvidia", "driver_version": "590",
    "pci": "0000:18:00.0", "state": "ok",
    "metrics": {"utilization_percent": 98, "memory_used_mib": 61.5, "fan_percent": null, "new_metric": 1},
    "notes": {"fan_percent": "not_supported", "memory_used_mib": "shared", "processes": "partial"},
    "instances": [{"uuid": "MIG-1", "profile": "2g.35gb", "gpu_instance": 3, "memory_total_mib": 35000}],
    "processes": [{"pid": 42, "user": "ml", "name": "python", "slurm_job": "7", "memory_used_mib": 60},
                  {"pid": 43, "user": null, "name": null, "notes": {"memory_used_mib": "no_permission"}}]}]
}
{"schema": 1, "time": "2026-03-01T10:00:01.123Z", "gpus": [{"index": 0, "state": "ok", "processes": []}]})" +
                     std::string(kSummary));
  ASSERT_EQ(log.rounds(), "0:98 1:no_data | 0:no_data");
  EXPECT_EQ(log.host, "node1");
  EXPECT_EQ(log.first_time(), "2026-03-01T10:00:00.123Z");
  EXPECT_THAT(log.elapsed_s(), ElementsAre(0, 1));
  EXPECT_THAT(log.warnings, IsEmpty());

  const DeviceSample& gpu = log.frames[0].gpus[0];
  EXPECT_EQ(*gpu.device, (Device{0, "GPU-aa", "H100\uFFFD", "nvidia", "nvidia", "590", "0000:18:00.0"}));
  EXPECT_EQ(gpu.metrics[Field::memory_used_mib], Value::known(61.5, Status::shared));
  EXPECT_EQ(gpu.metrics[Field::fan_percent].status(), Status::not_supported);
  EXPECT_EQ(gpu.instances.at(0).metrics[Field::memory_total_mib], Value::known(35000));
  EXPECT_EQ(gpu.process_status, Status::partial);
  EXPECT_EQ(*gpu.processes.at(0).identity, (ProcessIdentity{.user = "ml", .name = "python", .slurm_job = "7"}));
  EXPECT_EQ(gpu.processes.at(1).identity, nullptr);
  EXPECT_EQ(gpu.processes.at(1).metrics[Field::memory_used_mib].status(), Status::no_permission);

  const DeviceSample& lost = log.frames[0].gpus[1];
  EXPECT_EQ(lost.state, DeviceState::lost);
  EXPECT_EQ(lost.error, "fell off \"the bus\" {");
  EXPECT_THAT(lost.xids, ElementsAre(79));
  EXPECT_EQ(lost.process_status, Status::no_data);
  EXPECT_EQ(log.frames[1].gpus[0].process_status, Status::ok);
}

}  // namespace
}  // namespace gpuvane
