#include "base/text.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

namespace gpuvane {
namespace {

using ::testing::ElementsAre;

TEST(Text, SplitKeepsEmptyPieces) {
  EXPECT_THAT(split("a,,b,", ','), ElementsAre("a", "", "b", ""));
  EXPECT_THAT(split("", ','), ElementsAre(""));
}

TEST(Printable, KeepsValidText) { EXPECT_EQ(printable("naïve 訓練 🚀"), "naïve 訓練 🚀"); }

TEST(Printable, DisarmsControlSequences) {
  EXPECT_EQ(printable("\x1b[2Ja\tb\nc"), "�[2Ja b c");
  EXPECT_EQ(printable("\xC2\x9Bm"), "�m");                         // the one-character form of ESC [
  EXPECT_EQ(printable(std::string{'\xE2', '\x80', '\xAE'}), "�");  // right-to-left override
}

TEST(Printable, ReplacesEachByteOfInvalidUtf8) {
  EXPECT_EQ(printable("\xC0\x80"), "��");            // overlong
  EXPECT_EQ(printable("\xED\xA0\x80"), "���");       // surrogate
  EXPECT_EQ(printable("\xF4\x90\x80\x80"), "����");  // past U+10FFFF
  EXPECT_EQ(printable("a\xE8\xA8"), "a��");          // cut short
}

// The widths are those of Unicode's EastAsianWidth.txt and of its combining marks. The test itself runs in the C
// locale.
TEST(DisplayWidth, FollowsUnicodeOutsideTheMainBlocks) {
  for (const char* wide : {"✅", "❌", "⚡", "⭐", "🚀", "한"}) EXPECT_EQ(display_width(wide), 2) << wide;
  for (const char* narrow : {"°", "…", "─", "⣿", "✓", "я", "�"}) EXPECT_EQ(display_width(narrow), 1) << narrow;
  EXPECT_EQ(display_width("\u0E01\u0E34"), 1);  // a Thai letter with a vowel above it
  EXPECT_EQ(ellipsize("✅✅✅", 4), "✅…");
}

TEST(Ellipsize, CountsTerminalColumns) {
  EXPECT_EQ(display_width("a訓e\u0301"), 4);
  EXPECT_EQ(ellipsize("python", 6), "python");
  EXPECT_EQ(ellipsize("python", 5), "pyth…");
  EXPECT_EQ(ellipsize("訓練中", 4), "訓…");
}

RC_GTEST_PROP(Printable, IsStableAndFitsAnyWidth, (const std::string& bytes, unsigned char width)) {
  const std::string safe = printable(bytes);
  RC_ASSERT(printable(safe) == safe);
  RC_ASSERT(safe.find_first_of(std::string("\x1b\n\r\x7f\0", 5)) == std::string::npos);
  RC_ASSERT(display_width(ellipsize(safe, width)) <= width);
}

}  // namespace
}  // namespace gpuvane
