#include "text/escape.h"

#include <gtest/gtest.h>

namespace gpuvane {
namespace {

TEST(Escape, TextThatStartsABulletStartsNoOtherBlock) {
  EXPECT_EQ(escape_markdown_block("a.py:1 in __getitem__, <module> <b>"), "a.py:1 in `__getitem__`, `<module>` &lt;b>");
  EXPECT_EQ(escape_markdown_block("Try `gpuvane run --mem`, or `id`"), "Try `gpuvane run --mem`, or \\`id\\`");
  EXPECT_EQ(escape_markdown_block("a `gpuvane <b>|` `gpuvane x"), "a \\`gpuvane &lt;b>\\|\\` \\`gpuvane x");
  EXPECT_EQ(escape_markdown_block("# node"), "\\# node");
  EXPECT_EQ(escape_markdown_block("    > node"), "\\> node");
  EXPECT_EQ(escape_markdown_block("--- "), "\\---");
  EXPECT_EQ(escape_markdown_block("12) node"), "12\\) node");
  EXPECT_EQ(escape_markdown_block("10.0.0.1: #2"), "10.0.0.1: #2");
  EXPECT_EQ(escape_markdown_block("2026-03-01 10:00"), "2026-03-01 10:00");
}

}  // namespace
}  // namespace gpuvane
