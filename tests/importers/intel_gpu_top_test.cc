#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "importers/imported.h"

namespace gpuvane {
namespace {

std::string igt_sample(double busy, double period_ms = 1000, std::string_view engine = "Render/3D",
                       std::string_view clients = "") {
  return fmt::format(
      "{{\n\t\"period\": {{\n\t\t\"duration\": {:f},\n\t\t\"unit\": \"ms\"\n\t}},\n"
      "\t\"engines\": {{\n\t\t\"{}\": {{\n\t\t\t\"busy\": {:f},\n\t\t\t\"unit\": \"%\"\n\t\t}}\n\t}},\n"
      "\t\"clients\": {{\n{}\n\t}}\n}}",
      period_ms, engine, busy, clients);
}

TEST(IntelGpuTop, EveryFramingGivesTheSameSamples) {
  for (const std::string opening : {"", "[\n\n", "["}) {
    for (const std::string between : {",\n", "\n", "\n,\n", ""}) {
      for (const std::string closing : {"", "\n]\n", ",\n"}) {
        const Imported log(fmt::format("{}{}{}{},\n{}{}", opening, igt_sample(10), between, igt_sample(20, 500),
                                       igt_sample(30), closing));
        EXPECT_EQ(log.rounds(), "0:10 | 0:20 | 0:30");
        EXPECT_THAT(log.elapsed_s(), testing::ElementsAre(0, 0.5, 1.5));
        EXPECT_THAT(log.warnings, testing::IsEmpty());
      }
    }
  }
}

TEST(IntelGpuTop, AnEngineIsKnownByItsClassOrAsAnInstance) {
  for (const char* engine : {"Render/3D", "Render/3D/0", "[unknown]/0"}) {
    EXPECT_EQ(Imported(igt_sample(10.9, 500, engine)).rounds(), "0:10.9") << engine;
  }
}

TEST(IntelGpuTop, TheFirstMillisecondsOfEachRunAreNoise) {
  EXPECT_EQ(Imported(igt_sample(99, 13) + igt_sample(1) + igt_sample(98, 0.006) + igt_sample(2)).rounds(), "0:1 | 0:2");
  EXPECT_EQ(Imported(igt_sample(99, 13) + igt_sample(1, 10) + igt_sample(2, 10)).rounds(), "0:1 | 0:2");
  EXPECT_EQ(Imported(igt_sample(99, 13)).rounds(), "0:99");
}

TEST(IntelGpuTop, ASampleCutAnywhereCostsOnlyItself) {
  const std::string victim = igt_sample(77);
  for (std::size_t size = 1; size < victim.size(); ++size) {
    const std::string start = "[\n" + igt_sample(10) + ",\n" + victim.substr(0, size);
    const Imported killed(start);
    EXPECT_EQ(killed.rounds(), "0:10") << size;
    EXPECT_EQ(killed.warnings.size(), 1) << size;
    EXPECT_EQ(Imported(start + "[\n\n" + igt_sample(30)).rounds(), "0:10 | 0:30") << size;
    EXPECT_EQ(Imported(victim.substr(size) + ",\n" + igt_sample(30))
                  .frames.back()
                  .gpus[0]
                  .metrics.number(Field::render_percent),
              30);
  }
}

TEST(IntelGpuTop, AProcesssClientsAreAddedUp) {
  const std::string_view client = R"({"name": "a}{\"", "pid": "42", "memory": {"system": {"resident": "3145728"}},
      "engine-classes": {"Video": {"busy": "20.5", "unit": "%"}}})";
  const Imported log(igt_sample(41, 1000, "Video", fmt::format(R"("4293539623": {0}, "7": {0})", client)));
  ASSERT_EQ(log.rounds(), "0:41");
  const Process& process = log.frames[0].gpus[0].processes.at(0);
  EXPECT_EQ(process.identity->name, "a}{\"");
  EXPECT_EQ(process.metrics.number(Field::memory_used_mib), 6);
  EXPECT_EQ(process.metrics.number(Field::utilization_percent), 41);
}

TEST(IntelGpuTop, AnImpossibleValueIsUnknownAndWarnedOf) {
  const Imported log(igt_sample(10) + igt_sample(9000));
  EXPECT_EQ(log.rounds(), "0:10 | 0:no_data");
  EXPECT_THAT(log.warnings, testing::ElementsAre(testing::HasSubstr("1 impossible value")));
}

TEST(IntelGpuTop, TheColumnsOfItsCsvAreFoundByTheirHeadings) {
  const Imported log(
      "Freq MHz req,Freq MHz act,IRQ /s,RC6 %,RCS %,RCS se,RCS wa,VCS %,VCS se,VCS wa\n900,850,12,40,5,1,2,33,0,0\n");
  EXPECT_THAT(log.first_values(),
              testing::StartsWith("utilization_percent=33 clock_mhz=850 awake_percent=60 render_percent=5"));
}

TEST(IntelGpuTop, ATableWhoseHeadingsDoNotAgreeIsRefused) {
  const std::string groups = " Freq MHz IRQ RC6 RCS VCS\n";
  const std::string row = " 900 850 12 40 5 0 0 33 0 0\n";
  EXPECT_EQ(Imported(groups + " req act /s % % se wa % se wa\n" + row).rounds(Field::video_percent), "0:33");
  EXPECT_THAT(Imported(groups + " req act /s % ? se wa % se wa\n" + row).error, testing::HasSubstr("none that can"));
}

}  // namespace
}  // namespace gpuvane
