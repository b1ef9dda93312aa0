#include "importers/json/usage_reader.h"

#include <gmock/gmock.h>

namespace gpuvane {
namespace {

// The outer object is one level.
std::string reply_nested(std::size_t depth) {
  return R"({"gpus": [{"index": 3, "observed_hours": 2}], "more": )" + std::string(depth - 1, '[') +
         std::string(depth - 1, ']') + "}\n";
}

TEST(UsageReply, IsRefusedPastTheLimitOnNesting) {
  EXPECT_EQ(read_usage_of_host(reply_nested(64), "a").value().at(0).index, 3);
  const auto too_deep = read_usage_of_host(reply_nested(65), "a");
  ASSERT_FALSE(too_deep);
  EXPECT_THAT(too_deep.error().message, testing::HasSubstr("limit of 64"));
}

TEST(UsageReply, IsRefusedIfItIsNoJson) { EXPECT_FALSE(read_usage_of_host("Welcome\n", "a")); }

}  // namespace
}  // namespace gpuvane
