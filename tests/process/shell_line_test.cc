#include "process/shell_line.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

namespace gpuvane {
namespace {

using testing::HasSubstr;

// What bash itself prints for the line, or else its complaint.
std::string run_in_bash(std::string_view line, const Placeholders& values) {
  const ShellLine filled = fill_shell_line(line, values);
  const auto output = capture_output({{"/bin/bash", "-c", filled.text}, filled.environment});
  return output ? *output : "failed: " + output.error().message;
}

TEST(ShellLine, AValueIsOneLiteralWordWhereverItStands) {
  // Each line, and what it prints with V for the value.
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"x(printf '<%s>' {v} "a{v}" 'b{v}c')x", "<V><aV><bVc>"},
      {R"x(printf '<%s>' $'it\'s' {v} $'\t{v}\t')x", "<it's><V><\tV\t>"},
      {R"x(printf %s "$(case a in a) printf '<%s>' {v};; esac) {v}")x", "<V> V"},
      {R"x(printf %s "`printf '<%s>' {v} "{v}"`")x", "<V><V>"},
      {R"x(printf '<%s>' ${unset:-{v}} "${unset:-{v}}" "${#}" {v})x", "<V><V><0><V>"},
      {R"x(printf '<%s>' \{v} "\{v}" "\"{v}")x", R"x(<\V><\V><"V>)x"},
      {R"x(((printf '<%s>' {v}); true))x", "<V>"},
      {R"x(x={v}; [[ $x == {v} && 1 -eq 1 ]] && cat <<< {v})x", "V\n"},
      {"# it's {v}\nprintf '<%s>' $((1 << 2)) {v} {a-b}", "<4><V><V>"},
      {"cat <<END\nit's \"{v}\" $((1 + 1)) $(printf '<%s>' {v})\nEND\nprintf '<%s>' {v}", "it's \"V\" 2 <V>\n<V>"},
      {"cat <<-'THE END'; cat <<\\B\n\t$HOME `x` \\{v}\\\n\tTHE END\n{v}\nB\nprintf '<%s>' '{v}'",
       "$HOME `x` \\V\\\nV\n<V>"},
  };
  for (const std::string value :
       {"a  b; echo ran", "'\"$(echo ran)`echo ran`\\", "* ~ {a,b} {v}", "x\nEND\nB\necho ran", ""}) {
    for (const auto& [line, pattern] : cases) {
      std::string expected;
      for (const char c : pattern) expected += c == 'V' ? value : std::string(1, c);
      EXPECT_EQ(run_in_bash(line, {{"v", value}, {"a-b", value}}), expected) << line;
    }
  }
}

TEST(ShellLine, AValueIsNeitherAKeywordNorAnAssignmentNorADescriptor) {
  EXPECT_THAT(run_in_bash("{v} true", {{"v", "A=1"}}), HasSubstr("A=1: command not found"));
  EXPECT_THAT(run_in_bash("{v} true; then true; fi", {{"v", "if"}}), HasSubstr("syntax error"));
  EXPECT_EQ(run_in_bash("echo {n}</dev/null", {{"n", "7"}}), "7\n");
}

TEST(ShellLine, NumbersWorkInArithmeticAndInRanges) {
  const Placeholders values{{"n", "2"}, {"m", "-1"}, {"key", "a b"}};
  EXPECT_EQ(run_in_bash("a=(x y z); echo $(({n} * {m})) {1..{n}} ${a[{n}]} ${a[{m}]}", values), "-2 1 2 z z\n");
  EXPECT_EQ(run_in_bash("declare -A t; t[{key}]=5; echo ${t[{key}]} ${t['a b']}", values), "5 5\n");
}

TEST(ShellLine, APlainWordCanBePartOfAVariablesName) {
  EXPECT_EQ(run_in_bash("LR_{v}=3; {v}=4; echo $LR_{v} ${LR_{v}} ${{v}}", {{"v", "big"}}), "3 3 4\n");
  EXPECT_EQ(run_in_bash("echo LR_{v}=3", {{"v", "a; echo ran"}}), "LR_a; echo ran=3\n");
}

TEST(ShellLine, ArithmeticRefusesAValueThatWouldRunACommand) {
  for (const char* line :
       {"echo $(({v}))", "(( {v} > 1 ))", "echo $(({v}==1))", "(({v}=1))", "echo $[{v}]", "a=(1); echo \"${a[{v}]}\"",
        "a[{v}]=1", "s=abc; echo ${s:{v}}", "[[ \"{v}\" -eq 1 ]]", "[[ 1 -lt {v} ]]", "[[ -v {v} ]]",
        "for ((i = 0; i < {v}; ++i)); do :; done", "cat <<E\n$(({v}))\nE", "[[ ( {v} -eq 1 ) ]]", "[[\t{v}\t-eq\t1\t]]",
        "exec 2>&1; echo $(( $(echo {v}) ))"}) {
    for (const char* value : {"x[$(echo ran >&2)]", "GPUVANE_VALUE_w"}) {
      const std::string output =
          run_in_bash(std::string(": {w}; ") + line, {{"v", value}, {"w", "x[$(echo ran >&2)]"}});
      EXPECT_THAT(output, HasSubstr("the value of v is used in arithmetic")) << line;
    }
  }
}

TEST(ShellLine, IsShownWithItsValues) {
  EXPECT_EQ(show_shell_line(R"(train {lr} {v} "{v}" {gpu})", {{"lr", "1e-3"}, {"v", "a b"}}),
            R"(train 1e-3 'a b' ""'a b'"" {gpu})");
}

RC_GTEST_PROP(ShellLine, NoValueGetsIntoTheTextWhateverTheLine, ()) {
  const auto token =
      rc::gen::element<std::string>("{v}", "'", "\"", "$", "`", "\\", "(", ")", "((", "${a", "}", "[", "]", "[[ ",
                                    " ]]", "<<", "E", "\n", " ", "#", "case ", ":", "&&", " -eq ");
  std::string line;
  for (const std::string& word : *rc::gen::container<std::vector<std::string>>(token)) line += word;
  RC_ASSERT(fill_shell_line(line, {{"v", "secret;"}}).text.find("secret") == std::string::npos);
  RC_ASSERT(show_shell_line(line, {}) == line);
}

}  // namespace
}  // namespace gpuvane
