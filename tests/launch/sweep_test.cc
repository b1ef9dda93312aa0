#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "launch/sweep/state.h"

namespace gpuvane {
namespace {

// The expected lists are what bash gives for the same ranges in braces.
TEST(Plan, RangesAreAsInBash) {
  EXPECT_THAT(*parse_values("0..4"), testing::ElementsAre("0", "1", "2", "3", "4"));
  EXPECT_THAT(*parse_values("1..-1"), testing::ElementsAre("1", "0", "-1"));
  EXPECT_THAT(*parse_values("08..10"), testing::ElementsAre("08", "09", "10"));
  EXPECT_THAT(*parse_values("0..10..4,7"), testing::ElementsAre("0", "4", "8", "7"));
  EXPECT_THAT(*parse_values("../a,0.1..0.3,1..,,x"), testing::ElementsAre("../a", "0.1..0.3", "1..", "", "x"));
  EXPECT_FALSE(parse_values("1..5..0"));
  EXPECT_FALSE(parse_values("-2147483648..2147483647"));
}

TEST(Plan, HoldsAMillionJobsAndNoMore) {
  Plan plan{.parameters = {*parse_parameter("a=1..1000"), *parse_parameter("b=1..1000")},
            .command = {"echo", "{a}/{b}"}};
  EXPECT_TRUE(plan.check());
  EXPECT_EQ(plan.line_of(2001), "echo 3/1");
  EXPECT_EQ(plan.line_of(1'000'000), "echo 1000/1000");
  plan.parameters.back().values.emplace_back("more");
  EXPECT_FALSE(plan.check());
}

RC_GTEST_PROP(Journal, ARecordOfAnyBytesComesBackEvenAfterOneThatWasCut, (JournalRecord cut, JournalRecord whole)) {
  cut.insert(cut.begin(), "end");
  whole.insert(whole.begin(), "start");
  std::string line = encode_message(cut);
  line.resize(*rc::gen::inRange<std::size_t>(0, line.size()));
  line += encode_message(whole);
  RC_ASSERT(line.find('\n') == line.size() - 1);
  line.pop_back();
  RC_ASSERT(decode_message(line) == whole);
}

RC_GTEST_PROP(SweepState, KeepsEveryJobInOneStateWhateverTheJournalSays, ()) {
  SweepState state;
  for (const JournalRecord& record :
       std::vector<JournalRecord>{{"gpuvane-sweep", "1"}, {"shell", "a"}, {"shell", "b"}, {"jobs", "2"}}) {
    RC_ASSERT(state.apply(record).has_value());
  }
  const auto kind =
      rc::gen::element<std::string>("start", "end", "usage", "cancel", "retry", "launch", "jobs", "novel");
  const auto field =
      rc::gen::element<std::string>("0", "1", "2", "3", "", "-1", "1e300", "exited", "lost", "out_of_memory");
  for (int i = 0; i < 50; ++i) {
    auto record = *rc::gen::resize(6, rc::gen::container<JournalRecord>(field));
    record.insert(record.begin(), *kind);
    RC_ASSERT(state.apply(record).has_value());
    const JobState first = state.job(1).state;
    RC_ASSERT(state.count(first) == (state.job(2).state == first ? 2U : 1U));
    RC_ASSERT(first != JobState::running || state.job(1).start.has_value());
    RC_ASSERT(first != JobState::failed || state.job(1).end.has_value());
  }
}

}  // namespace
}  // namespace gpuvane
