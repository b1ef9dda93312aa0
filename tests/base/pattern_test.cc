#include "base/pattern.h"

#include <gmock/gmock.h>

namespace gpuvane {
namespace {

std::string last_group(std::string_view pattern, std::string_view line) {
  const auto parsed = Pattern::parse(pattern);
  if (!parsed) return "refused: " + parsed.error().message;
  const auto match = parsed->last_match(line);
  return match ? std::string(match->group) : "none";
}

// The expected groups are those of Python's re.finditer().
TEST(Pattern, FindsTheFirstGroupOfTheLastMatch) {
  for (const auto& [pattern, line, group] : std::initializer_list<std::array<std::string_view, 3>>{
           {R"(loss=(\d+\.\d+))", "loss=1.5 loss=0.25 x", "0.25"},
           {R"((\d+) it/s)", "12 it/s, 345 it/s", "345"},
           {R"(loss.*?(\d+))", "loss was 12 then 34", "12"},
           {R"(loss.*(\d+))", "loss was 12 then 34", "4"},
           {R"((?:val|test)_acc: ([-+.e\d]+))", "test_acc: -1.5e+3;", "-1.5e+3"},
           {R"((?i)LOSS\s*:\s*(?P<x>\S+))", "Loss :\t7 ", "7"},
           {R"(^(\d{2,3}))", "12345 678", "123"},
           {R"((\d{2})$)", "12345 678", "78"},
           {R"(\bacc (\d))", "acc 1 val_acc 2", "1"},
           {R"({"ms": ([^,}]+))", R"({"ms": 4.5, "n": 2})", "4.5"},
           {R"((\d+) [µu]s)", "3 us 4 µs 5 ms", "4"},
           {R"(a.b(\d)(\d))", "a█b12", "1"},
           {R"(time (\d)|cost \d)", "cost 1", ""},
           {R"([]a-c\]-]+(\W))", "x]b-!", "!"},
           {R"(ab?c(\d))", "ac1", "1"},
           {R"(loss=(\d))", "loss=x", "none"}}) {
    EXPECT_EQ(last_group(pattern, line), group) << pattern;
  }
}

TEST(Pattern, SaysWhatItCannotRead) {
  for (const auto& [pattern, reason] :
       std::initializer_list<std::pair<std::string, std::string>>{{"(a", "not closed"},
                                                                  {"a)", "has no ("},
                                                                  {"[a", "not closed"},
                                                                  {"*a", "nothing to repeat"},
                                                                  {"(?<=a)(b)", "look-behind"},
                                                                  {R"((a)\1)", R"(\1 is not supported)"},
                                                                  {"a\\", "not supported"},
                                                                  {"[z-a]", "must rise"},
                                                                  {"a{3,2}", "wrong way round"},
                                                                  {"(a{999}){999}", "too large"},
                                                                  {std::string(100'000, '('), "nested too deeply"}}) {
    EXPECT_THAT(last_group(pattern, "a"), testing::HasSubstr(reason));
  }
}

// A matcher that tries a choice twice would take for ever on the first, and a recursive one would crash on both.
TEST(Pattern, TakesLinearTime) {
  const std::string line(30'000, 'a');
  EXPECT_EQ(last_group("(a+)+[bc]", line), "none");
  EXPECT_EQ(last_group("(a)(?:a*b)?", line), "a");
}

}  // namespace
}  // namespace gpuvane
