#include "base/units.h"

#include <cmath>
#include <cstdlib>
#include <ctime>

#include <gtest/gtest.h>

#include "base/duration_text.h"

namespace gpuvane {
namespace {

TEST(Units, ParsesDurations) {
  EXPECT_EQ(*parse_duration("0.5"), 500ms);
  EXPECT_EQ(*parse_duration("500ms"), 500ms);
  EXPECT_EQ(*parse_duration("2m"), 120s);
  EXPECT_EQ(*parse_duration("1.5h"), 90min);
  for (const char* text : {"", "-1", "fast", "1x", "nan", "inf", "1e30", "1,5"}) {
    EXPECT_FALSE(parse_duration(text)) << text;
  }
}

TEST(Units, ParsesSizesAsPowersOf1024) {
  EXPECT_EQ(*parse_size_mib("20G"), 20480);
  EXPECT_EQ(*parse_size_mib("20GiB"), 20480);
  EXPECT_EQ(*parse_size_mib("500M"), 500);
  EXPECT_EQ(*parse_size_mib("512 kb"), 0.5);
  EXPECT_EQ(*parse_size_mib("1000"), 1000);
  for (const char* text : {"", "G", "-1G", "2Gx", "1e308T"}) EXPECT_FALSE(parse_size_mib(text)) << text;
}

TEST(Units, TakesPlainNumbersAsExactlyAsTheCompilerDoes) {
  std::string_view text = "387.26 W";
  EXPECT_EQ(take_plain_number(text), 387.26);
  EXPECT_EQ(text, " W");
  text = "0.1234567890123456789";
  EXPECT_EQ(take_plain_number(text), 0.1234567890123);
  EXPECT_EQ(text, "456789");
  text = "-1";
  EXPECT_TRUE(std::isnan(take_plain_number(text)));
}

TEST(Units, FormatsNumbersWithoutNoise) {
  EXPECT_EQ(format_number(700), "700");
  EXPECT_EQ(format_number(0.1 + 0.2), "0.3");
  EXPECT_EQ(format_number(86.5, 0), "87");
  EXPECT_EQ(format_number(-0.0001), "0");
  EXPECT_EQ(format_number(123456789012.0), "123456789012");
}

TEST(Time, FormatsUtcToTheMillisecond) {
  EXPECT_EQ(format_utc(WallTime(1'772'359'200'123'999us)), "2026-03-01T10:00:00.123Z");  // date -ud @1772359200
}

TEST(Time, FormatsLocalTimeInEachStyle) {
  setenv("TZ", "CET-1", 1);
  tzset();
  const WallTime time(1'772'359'559'999ms);  // TZ=CET-1 date -d @1772359559
  EXPECT_EQ(format_local(time), "2026-03-01 11:05:59.999");
  EXPECT_EQ(format_local(time, LocalTimeStyle::date_and_second), "2026-03-01 11:05:59");
  EXPECT_EQ(format_local(time, LocalTimeStyle::date_and_minute), "2026-03-01 11:05");
  EXPECT_EQ(format_local(time, LocalTimeStyle::day_and_minute), "03-01 11:05");
  EXPECT_EQ(format_local(time, LocalTimeStyle::day), "03-01");
  EXPECT_EQ(format_local(time, LocalTimeStyle::second), "11:05:59");
  EXPECT_EQ(format_local(time, LocalTimeStyle::minute), "11:05");
}

TEST(Time, FormatsDurationsInAtMostTwoUnits) {
  EXPECT_EQ(format_duration(250ms), "0.25 s");
  EXPECT_EQ(format_duration(9990ms), "10 s");
  EXPECT_EQ(format_duration(42s), "42 s");
  EXPECT_EQ(format_duration(724500ms), "12 min 5 s");
  EXPECT_EQ(format_duration(2h - 1s), "2 h");
  EXPECT_EQ(format_duration(52h), "2 d 4 h");
}

}  // namespace
}  // namespace gpuvane
