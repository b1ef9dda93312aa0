#include "model/gpu_selection.h"

#include <gmock/gmock.h>

namespace gpuvane {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Result<std::vector<int>> select(std::string_view text) {
  const std::vector<Device> devices{{0, "GPU-8a1f0000-1"}, {1, "GPU-8a2b0000-2"}, {2, "GPU-12345678-3"}, {3, ""}};
  return GpuSelection::parse(text).and_then([&](const GpuSelection& gpus) { return gpus.resolve(devices); });
}

TEST(GpuSelection, TakesIndicesRangesAndUuidPrefixes) {
  EXPECT_THAT(*select("2, 0,2"), ElementsAre(0, 2));
  EXPECT_THAT(*select("1-3"), ElementsAre(1, 2, 3));
  EXPECT_THAT(*select("GPU-8A2,3"), ElementsAre(1, 3));
  EXPECT_THAT(*select("8a1f"), ElementsAre(0));
  EXPECT_THAT(*select("12345678-3"), ElementsAre(2));
  EXPECT_THAT(*select("all"), ElementsAre(0, 1, 2, 3));
}

TEST(GpuSelection, SaysWhichTermIsWrong) {
  EXPECT_THAT(select("0,7").error().message, HasSubstr("no GPU 7; the GPUs are 0-3"));
  EXPECT_THAT(select("GPU-8a").error().message, HasSubstr("more than one"));
  EXPECT_THAT(select("GPU-ff").error().message, HasSubstr("no GPU's UUID"));
  EXPECT_THAT(select("0-256").error().message, HasSubstr("limit of 256"));
}

TEST(GpuSelection, RefusesMalformedText) {
  for (const char* text : {"", "0,", "-1", "3-1", "1-2-3", "one", "GPU-", "0.5"}) {
    EXPECT_FALSE(GpuSelection::parse(text)) << text;
  }
}

}  // namespace
}  // namespace gpuvane
