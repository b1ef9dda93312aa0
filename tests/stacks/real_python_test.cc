// Compares the reader with each CPython that scripts/install_pythons.sh installs.

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <filesystem>
#include <sstream>

#include <gmock/gmock.h>

#include "base/time.h"
#include "stacks/interpreter.h"
#include "stacks/line_table.h"
#include "stacks/python_images.h"
#include "stacks/stack_reader.h"

namespace gpuvane {
namespace {

class ShellOutput {
 public:
  explicit ShellOutput(const std::string& command)
      : pipe_(popen(command.c_str(), "r")) {}  // NOLINT(bugprone-command-processor)
  ShellOutput(const ShellOutput&) = delete;
  ShellOutput& operator=(const ShellOutput&) = delete;
  ~ShellOutput() { pclose(pipe_); }

  std::optional<std::string> line() {
    std::string text;
    for (int c = 0; (c = std::fgetc(pipe_)) != '\n'; text += static_cast<char>(c)) {
      if (c == EOF) return std::nullopt;
    }
    return text;
  }

 private:
  std::FILE* pipe_;
};

// A command that prints its pid first, and is killed at the end of the test.
struct Running : ShellOutput {
  explicit Running(const std::string& command) : ShellOutput("exec " + command), pid(std::stoi(line().value())) {}
  ~Running() { kill(pid, SIGKILL); }

  int pid;
};

template <typename Condition>
bool comes_true(Condition condition) {
  const SteadyTime deadline = system_clock().steady() + 60s;
  while (!condition()) {
    if (system_clock().steady() > deadline) return false;
    usleep(5000);
  }
  return true;
}

std::map<std::string, std::uint32_t> members_of(const PythonLayout& layout) {
  // clang-format off
#define MEMBER(name) {#name, layout.name}
  std::map<std::string, std::uint32_t> members{
      MEMBER(runtime_interpreters), MEMBER(interpreter_next), MEMBER(interpreter_threads), MEMBER(thread_next),
      MEMBER(thread_frame), MEMBER(c_frame_current), MEMBER(frame_previous), MEMBER(frame_code),
      MEMBER(frame_instruction), MEMBER(frame_state), MEMBER(code_file), MEMBER(code_name), MEMBER(code_lines),
      MEMBER(code_first_line), MEMBER(code_instructions), MEMBER(object_type), MEMBER(bytes_size), MEMBER(bytes_data),
      MEMBER(text_length), MEMBER(text_state), MEMBER(text_kind_bit), MEMBER(text_ascii_data), MEMBER(text_wide_data),
      MEMBER(frame_copy), MEMBER(code_copies)};
#undef MEMBER
  // clang-format on
  EXPECT_EQ(members.size() + 1, sizeof layout / 4) << "a member is not compared";
  return members;
}

class RealPython : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
#ifdef GPUVANE_CROSS_COMPILED
    GTEST_SKIP() << "the Pythons are for another processor";
#endif
    if (std::filesystem::exists(prefix + "/installed")) return;
    ASSERT_FALSE(environment("GPUVANE_NEED_PYTHONS")) << "run `make pythons`";
    GTEST_SKIP() << "run `make pythons`";
  }

  std::string python(std::string_view code) const { return fmt::format("'{}/bin/python' -Sc '{}'", prefix, code); }

  std::string here = GPUVANE_SOURCE "/tests/stacks";
  std::string prefix = GPUVANE_SOURCE "/.deps/pythons/" + GetParam();
  int minor_version = std::stoi(GetParam().substr(2));
};

TEST_P(RealPython, LayoutIsThatOfItsHeaders) {
  const Running process(python("import os, time; print(os.getpid(), flush=True); time.sleep(600)"));
  const LiveMemory memory(open_memory(process.pid).value());
  const PythonLayout layout = find_interpreter(memory, find_python_images(process.pid).starts).value().value().layout;
  EXPECT_EQ(layout.minor_version, minor_version);

  ShellOutput headers(
      fmt::format("p=$(mktemp); '{}' -x c -I'{}/include/python{}' '{}/print_layout.c' -o $p && $p; rm $p",
                  GPUVANE_COMPILER, prefix, GetParam(), here));
  std::map<std::string, std::uint32_t> expected{
      {"c_frame_current", 0}, {"code_instructions", 0}, {"frame_copy", 0}, {"code_copies", 0}};
  while (const auto line = headers.line()) {
    std::istringstream words(*line);
    std::string name;
    words >> name;
    words >> expected[name];
  }
  EXPECT_EQ(members_of(layout), expected);
}

TEST_P(RealPython, LinesAreThoseThatItGives) {
  ShellOutput functions(fmt::format("'{}/bin/python' '{}/print_lines.py'", prefix, here));
  int compared = 0;
  while (const auto function = functions.line()) {
    std::istringstream numbers(*function);
    int first_line = 0;
    std::size_t size = 0;
    numbers >> first_line >> size;
    std::string table;
    for (int byte = 0; table.size() < size && numbers >> byte;) table += static_cast<char>(byte);
    for (int offset = 0, line = 0; numbers >> offset >> line; ++compared)
      ASSERT_EQ(find_line(minor_version, table, first_line, offset), line) << *function;
  }
  EXPECT_GT(compared, 2000);
}

TEST_P(RealPython, OneReaderFollowsAProcessThroughExecToItsEnd) {
  // A shell becomes Python, which becomes another Python, which ends. SIGUSR1 takes each step.
  const Running process(fmt::format(
      R"sh(sh -c 'trap "go=1" USR1; echo $$; until [ "$go" ]; do sleep 0.01; done; exec "$@"' - {} "$(printf '{}')")sh",
      python("import os, signal, sys\nsignal.pthread_sigmask(0, [10])\ndef first(): signal.sigwait([10])\nfirst()\n"
             "os.execv(sys.executable, [sys.executable, \"-Sc\", sys.argv[1]])"),
      R"(import signal\ndef second(): signal.sigwait([10])\nsecond())"));
  StackReader reader(open_memory);
  const auto is_in = [&](std::string_view function) {
    return comes_true([&] {
      return std::ranges::count(reader.main_thread(process.pid).value_or(Stack()), function, &StackFrame::function) > 0;
    });
  };
  EXPECT_EQ(reader.main_thread(process.pid).value(), Stack());
  for (const char* const function : {"first", "second"}) {
    kill(process.pid, SIGUSR1);
    ASSERT_TRUE(is_in(function)) << function;
  }
  kill(process.pid, SIGUSR1);
  EXPECT_TRUE(comes_true([&] {
    const auto stack = reader.main_thread(process.pid);
    return !stack && stack.error().message == "it has ended";
  }));
}

TEST_P(RealPython, BusyLoopGivesStacksThatCanBe) {
  const Running process(
      python("import os\n"
             "def a():\n"
             "    for i in range(2000): pass\n"
             "def b():\n"
             "    for i in range(2000): pass\n"
             "def loop():\n"
             "    while True:\n"
             "        a()\n"
             "        b()\n"
             "print(os.getpid(), flush=True); loop()"));
  StackReader reader(open_memory);
  std::map<std::string, int> seen;
  int reads = 0;
  ASSERT_TRUE(comes_true([&] {
    for (int turn = 0; turn < 10; ++turn, ++reads) {
      const Stack stack = reader.main_thread(process.pid).value_or(Stack());
      ++seen[stack.size() == 3 ? fmt::format("{} from {}", stack[0].function, stack[1].line)
             : stack.empty()   ? "none"
                               : "outer"];
    }
    return seen["a from 8"] >= 50 && seen["b from 9"] >= 50;
  }));
  EXPECT_LE(seen["a from 9"] + seen["b from 8"], reads / 100);
  EXPECT_LE(seen["none"], reads / 20);
}

INSTANTIATE_TEST_SUITE_P(Versions, RealPython, testing::Values("3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.14t"));

TEST(StackReader, RefusalIsRememberedForAWhile) {
  int opened = 0;
  StackReader reader([&](int /*pid*/) -> Result<Fd> { return ++opened, failure("no"); });
  constexpr int kAbsent = 1 << 30;
  for (int read = 0; read < 1000; ++read) ASSERT_EQ(reader.main_thread(kAbsent).error().message, "no");
  EXPECT_LT(opened, 15);
  const int before = opened;
  EXPECT_TRUE(comes_true([&] { return !reader.main_thread(kAbsent) && opened > before; }));
}

}  // namespace
}  // namespace gpuvane
