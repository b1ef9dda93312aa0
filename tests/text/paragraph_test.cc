#include "text/paragraph.h"

#include <gmock/gmock.h>

namespace gpuvane {
namespace {

using ::testing::ElementsAre;

TEST(Paragraph, WrappingLosesNothing) {
  EXPECT_THAT(wrap_words("one two three", 7, LongWords::split), ElementsAre("one two", "three"));
  EXPECT_THAT(wrap_words("abcdefgh", 7, LongWords::split), ElementsAre("abcdefg", "h"));
  EXPECT_THAT(wrap_words("全角文字", 5, LongWords::split), ElementsAre("全角", "文字"));
}

}  // namespace
}  // namespace gpuvane
