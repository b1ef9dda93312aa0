#include "report/formats.h"

#include <gtest/gtest.h>

namespace gpuvane {
namespace {

TEST(OutputFormats, TheExtensionOfEveryFormatNamesAReport) {
  for (const char* path : {"r.md", "r.json", "r.jsonl", "r.csv", "r.html", "r.htm", "r.SVG", "r.trace", "r.trace.json"})
    EXPECT_TRUE(names_a_report(path)) << path;
  for (const char* path : {"", "run.gpv", "svg", "r.svg/run", "r.json.gpv"}) EXPECT_FALSE(names_a_report(path)) << path;
}

TEST(OutputFormats, APathPicksAFormatOrIsRefused) {
  EXPECT_EQ(format_for_path("r.trace.json", kReportFormats).value(), OutputFormat::trace);
  EXPECT_EQ(format_for_path("r.txt", kReportFormats).value(), OutputFormat::markdown);
  EXPECT_FALSE(format_for_path("r.svg", kComparisonFormats).has_value());
}

}  // namespace
}  // namespace gpuvane
