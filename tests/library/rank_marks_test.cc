#include "monitor/rank_marks.h"

#include <algorithm>
#include <array>
#include <random>
#include <string>
#include <string_view>

#include <gtest/gtest.h>

#include "base/text.h"
#include "model/frame.h"

namespace gpuvane {
namespace {

// Each word is a rank and what it does: "0a" marks "a", "0_" ends a phase, and "0!" leaves. Gives the marks that count.
std::string counted_marks(std::string_view script) {
  RankMarks marks;
  std::string counted;
  for (const std::string_view word : split(script, ' ')) {
    const int rank = word[0] - '0';
    const std::string name(word[1] == '_' ? kBetweenPhases : word.substr(1));
    for (const auto& mark : name == "!" ? marks.leave(rank) : marks.add(rank, name, {}))
      counted += mark.name == kBetweenPhases ? "_" : mark.name;
  }
  return counted;
}

TEST(RankMarks, TheSameMarksCountOnceHoweverTheRanksInterleave) {
  constexpr std::string_view kMarks = "s_t_e_t_e_ttc_t_e_";
  std::mt19937 random(1);  // NOLINT: the same cases each time
  for (int trial = 0; trial < 500; ++trial) {
    std::string turns;
    for (const char rank : {'0', '1', '2'}) turns.append(kMarks.size(), rank);
    std::ranges::shuffle(turns, random);
    std::array<std::size_t, 3> done{};
    std::string script;
    for (const char rank : turns) script += std::string{rank, kMarks[done.at(rank - '0')++], ' '};
    script.pop_back();
    ASSERT_EQ(counted_marks(script), kMarks) << script;
  }
}

TEST(RankMarks, OneRankAloneKeepsEveryMark) { EXPECT_EQ(counted_marks("3a 3a 3b 3a"), "aaba"); }

TEST(RankMarks, ACheckpointByRankZeroComesBeforeTheNextEpochThatTheOthersHaveBegun) {
  EXPECT_EQ(counted_marks("1t 0t 1t 0c 0t 1t 0c 0t"), "tctct");
  EXPECT_EQ(counted_marks("1t 0t 1_ 1t 0_ 0c 0_ 0t 1_ 1t 0_ 0c 0_ 0t"), "t_c_t_c_t");
  EXPECT_EQ(counted_marks("0t 1t 1_ 1t 0_ 0c 0_ 0t"), "t_c_t");
}

TEST(RankMarks, AMarkThatOnlyAnotherRankMakesCounts) {
  EXPECT_EQ(counted_marks("0t 1t 1x 0t 1t 0e 1e 1x 1t 0t"), "txtext");
}

TEST(RankMarks, AnotherRankTakesOverFromOneThatHasLeftOrFallenSilent) {
  EXPECT_EQ(counted_marks("0t 1t 0e 1e 1t 0!"), "tet");
  EXPECT_EQ(counted_marks("0t 0e 0! 1t 1e 1t"), "tet");
  EXPECT_EQ(counted_marks("0t 1t 0e 1e 1t 1e 1t 1e"), "tetete");
}

}  // namespace
}  // namespace gpuvane
