#include <set>

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "launch/sweep/journal/state.h"
#include "launch/sweep/plan/placeholder_check.h"
#include "launch/sweep/plan/widening.h"

namespace gpuvane {
namespace {

// The expected lists are what bash gives for the same ranges in braces.
TEST(Plan, RangesAreAsInBash) {
  EXPECT_THAT(*parse_values("0..4"), testing::ElementsAre("0", "1", "2", "3", "4"));
  EXPECT_THAT(*parse_values("1..-1"), testing::ElementsAre("1", "0", "-1"));
  EXPECT_THAT(*parse_values("08..10"), testing::ElementsAre("08", "09", "10"));
  EXPECT_THAT(*parse_values("0..10..4,7"), testing::ElementsAre("0", "4", "8", "7"));
  EXPECT_THAT(*parse_values("3000000000..3000000001"), testing::ElementsAre("3000000000", "3000000001"));
  EXPECT_THAT(*parse_values("9223372036854775807..-9223372036854775807..9223372036854775807"),
              testing::ElementsAre("9223372036854775807", "0", "-9223372036854775807"));
  EXPECT_FALSE(parse_values("1..5..0"));
  EXPECT_FALSE(parse_values("-2147483648..2147483647"));
}

TEST(Plan, RefusesWhatIsMeantAsARangeAndIsNone) {
  for (const char* text : {"0.1..0.5", "1e-4..1e-2", "1..", "..5", "1...5", "1..5..0.5", "{1..5}", "a..e", "1G..4G",
                           "1 .. 5", "1..x", "1..99999999999999999999"}) {
    EXPECT_THAT(parse_values(text).error().message, testing::HasSubstr("is not a range")) << text;
  }
  EXPECT_THAT(
      *parse_values(R"(../a,..,1/../2,main..dev,wait...,,1.0\..2.0,a\..*,0\..*)"),
      testing::ElementsAre("../a", "..", "1/../2", "main..dev", "wait...", "", "1.0..2.0", R"(a\..*)", R"(0\..*)"));
}

// Gives the error, or else the warnings.
std::string placeholder_verdict(Plan plan, const std::string& parameter = "lr=1") {
  plan.parameters = {*parse_parameter(parameter)};
  std::string warnings;
  const auto checked = check_placeholders(plan, [&](std::string_view text) { warnings += text; });
  return checked ? warnings : "refused: " + checked.error().message;
}

TEST(Placeholders, ThatCannotBeMeantAreRefused) {
  using testing::HasSubstr;
  for (const char* typo : {"{lrr}", "{LR}", "{ lr }", "{lr:.3f}", "${lr}", "print({lrr})", "--lr={lr"})
    EXPECT_THAT(placeholder_verdict({.command = {"x", typo}}), HasSubstr("Did you mean {lr}?")) << typo;
  EXPECT_THAT(placeholder_verdict({.command = {"x", "{lr}", "cuda:{gpus}"}}), HasSubstr("Did you mean {gpu}?"));
  for (const Plan& plan : {Plan{.command = {"x", "{lr}", "--seed={seed}"}}, Plan{.shell_lines = {"x {lr} {seed} > f"}},
                           Plan{.command = {"/bin/sh", "-c", "x {lr} {seed}"}}}) {
    EXPECT_THAT(placeholder_verdict(plan), HasSubstr("refused: nothing would fill in {seed}"));
  }
  EXPECT_EQ(placeholder_verdict({.command = {"x", "{lr}", "at-{epoch}.pt"}}),
            "{epoch} is no parameter, so it is passed on as it is");
}

TEST(Placeholders, AreNotSeenInOtherProgramsBraces) {
  for (const char* word : {"{}", "{a,b}", "a{3}", R"({"a": 1})", "print(f'{x} {lr:.3f}')", "${HOME}", "{port}"})
    EXPECT_EQ(placeholder_verdict({.command = {"x", "{lr}", word}}), "") << word;
  EXPECT_EQ(placeholder_verdict({.command = {"awk", "-v", "a={lr}", "{print}"}}), "");
  EXPECT_EQ(placeholder_verdict({.shell_lines = {"x {lr} '/a/ {print} END' {a..c} ${x}; { y; }; exec {fd}>f"}}), "");
  EXPECT_EQ(placeholder_verdict({.command = {"x", "{epoch}"}}, "epoch={epoch}"), "");
}

std::vector<std::string> lines_of(const Plan& plan) {
  std::vector<std::string> lines;
  for (JobNumber job = 1; job <= plan.size(); ++job) lines.push_back(plan.line_of(job));
  return lines;
}

// The model is a plain list of commands, to which each grid adds those that it has more of.
RC_GTEST_PROP(Widening, KeepsEveryJobAndAddsOnlyThoseThatAreNew, ()) {
  const auto some = [](auto... items) {
    return *rc::gen::container<std::vector<std::string>>(*rc::gen::inRange(1, 4),
                                                         rc::gen::element<std::string>(items...));
  };
  SweepState state;
  std::set<std::string> expected;
  for (int run = 0; run < 4; ++run) {
    Plan given{.parameters = {{"a", some("1", "2", "3")}, {"b", some("x", "y", "z")}},
               .shell_lines = some("p {a} {b}", "q {a} {b}")};
    for (auto* items : {&given.parameters[0].values, &given.parameters[1].values, &given.shell_lines}) {
      std::set<std::string> seen;
      std::erase_if(*items, [&](const std::string& item) { return !seen.insert(item).second; });
    }
    if (*rc::gen::arbitrary<bool>()) std::ranges::reverse(given.parameters);
    const auto before = run == 0 ? std::vector<std::string>() : lines_of(state.plan());
    const std::string records = run == 0 ? plan_records(given) : addition_record(*find_addition(state.plan(), given));
    for (const std::string_view line : split(records, '\n')) {
      if (const auto record = decode_message(line)) state.apply(*record).value();
    }
    const auto wanted = lines_of(given);
    expected.insert(wanted.begin(), wanted.end());
    const auto after = lines_of(state.plan());
    RC_ASSERT(std::equal(before.begin(), before.end(), after.begin()));
    RC_ASSERT(std::ranges::is_permutation(after, expected));
    RC_ASSERT(state.count(JobState::pending) == expected.size());
    const auto is_given = find_given_jobs(state.plan(), given);
    for (std::size_t i = 0; i < after.size(); ++i) RC_ASSERT(is_given[i] == (std::ranges::count(wanted, after[i]) > 0));
  }
}

TEST(Widening, CountsAValueAsOftenAsItIsGivenAndKeepsToTheLimit) {
  const auto plan = [](const char* values) { return Plan{.parameters = {*parse_parameter(values)}, .command = {"x"}}; };
  EXPECT_THAT(find_addition(plan("a=8,8,1"), plan("a=8,1,8,8"))->positions, testing::ElementsAre(3));
  const auto square = [](const char* first) {
    return Plan{.parameters = {*parse_parameter(first), *parse_parameter("b=1..1000")}, .command = {"x"}};
  };
  EXPECT_FALSE(find_addition(square("a=1..1000"), square("a=0")));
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
      rc::gen::element<std::string>("start", "end", "usage", "cancel", "retry", "launch", "jobs", "metrics", "novel");
  const auto field = rc::gen::element<std::string>("0", "1", "2", "3", "", "-1", "1e300", "exited", "lost",
                                                   "out_of_memory", "retries");
  for (int i = 0; i < 50; ++i) {
    auto record = *rc::gen::resize(6, rc::gen::container<JournalRecord>(field));
    record.insert(record.begin(), *kind);
    RC_ASSERT(state.apply(record).has_value());
    const JobState first = state.job(1).state;
    RC_ASSERT(state.count(first) == (state.job(2).state == first ? 2U : 1U));
    RC_ASSERT(state.awaiting_retry() ==
              std::size_t{state.will_be_retried(state.job(1))} + state.will_be_retried(state.job(2)));
    RC_ASSERT(first != JobState::running || state.job(1).start.has_value());
    RC_ASSERT(first != JobState::failed || state.job(1).end.has_value());
  }
}

}  // namespace
}  // namespace gpuvane
