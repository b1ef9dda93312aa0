#include <gmock/gmock.h>

#include "options/metric_option.h"

namespace gpuvane {
namespace {

std::optional<double> metric_in(std::string_view output, std::size_t piece = 1 << 20,
                                std::string_view metric = R"(loss=loss: (\S+))") {
  MetricReader reader({parse_metric(metric).value()});
  for (std::size_t at = 0; at < output.size(); at += piece) reader.feed(output.substr(at, piece));
  return reader.values().front();
}

TEST(Metric, IsTheLastMatchHoweverTheOutputIsCut) {
  for (const std::size_t piece : {1, 2, 7, 1000}) {
    EXPECT_EQ(metric_in("loss: 3\nloss: 2.5\ndone\n", piece), 2.5);
    EXPECT_EQ(metric_in("\rloss: 3\rloss: 1e-7", piece), 1e-7);
    EXPECT_EQ(metric_in("\x1b]0;loss: 9\a\x1b[1mloss\x1b(B\x1b[m: \x1b[1;32m-0.5\x1b[0m\r\n", piece), -0.5);
    EXPECT_EQ(metric_in("\x1b]never ended\nloss: 4\n", piece), 4);
    EXPECT_EQ(metric_in("loss: \n5\n", piece), std::nullopt);
  }
}

TEST(Metric, IsUnknownRatherThanWrong) {
  EXPECT_EQ(metric_in("loss: 1,234.5, next"), 1234.5);
  EXPECT_EQ(metric_in("loss: +93%"), 93);
  for (const char* last : {"nan", "inf", "1.5k", "0,123", "1,5", "1e999"})
    EXPECT_EQ(metric_in(fmt::format("loss: 1\nloss: {}\n", last)), std::nullopt) << last;
}

TEST(Metric, IsFoundAnywhereInAHugeLine) {
  for (const std::size_t before : {0, 28'668, 30'716, 32'764, 36'860, 61'436, 65'532, 100'000}) {
    const std::string line = std::string(before, ' ') + "123456 it/s" + std::string(70'000, ' ');
    EXPECT_EQ(metric_in(line, 4096, R"(speed=(\d+) it/s)"), 123456) << before;
  }
  EXPECT_EQ(metric_in("1" + std::string(100'000, '2'), 4096, R"(first=^(\d))"), 1);
}

TEST(Metric, RefusesWhatCannotWork) {
  const auto refusal = [](const std::vector<std::string>& texts) { return parse_metrics(texts).error().message; };
  EXPECT_THAT(refusal({R"(loss (\d+))"}), testing::HasSubstr("NAME=REGEX"));
  EXPECT_THAT(refusal({R"(loss=\d+)"}), testing::HasSubstr("needs a group"));
  EXPECT_THAT(refusal({"a=(1)", "a=(2)"}), testing::HasSubstr("two metrics"));
}

}  // namespace
}  // namespace gpuvane
