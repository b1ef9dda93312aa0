#include <fstream>
#include <functional>
#include <random>

#include <gmock/gmock.h>

#include "base/text.h"
#include "stacks/made_python.h"

namespace gpuvane {
namespace {

using testing::HasSubstr;

// `main` calls `step`, which calls a function with a Chinese name.
struct MadeJob : MadePython {
  using MadePython::MadePython;

  Address outer = call(add_code(U"train.py", U"<module>", 1), 2);
  Address step_code = add_code(U"größe.py", U"step", 10);
  Address middle = call(step_code, 1);
  Address inner = call(add_code(U"🐍.py", U"读取", 20), 0);

  Result<Stack> stack() const { return stack_in(SavedMemory(bytes)); }
};

const Stack& made_stack() {
  static const Stack stack{{"🐍.py", 20, "读取"}, {"größe.py", 11, "step"}, {"train.py", 3, "<module>"}};
  return stack;
}

// Lets the job go on each time that a pass over its frames begins.
class RunningMemory final : public Memory {
 public:
  RunningMemory(const MadePython& python, std::function<void(int pass)> run) : python_(python), run_(std::move(run)) {}

  std::size_t read(Address address, std::span<char> buffer) const override {
    if (address == python_.current_frame) run_(passes_++);
    return SavedMemory(python_.bytes).read(address, buffer);
  }

 private:
  const MadePython& python_;
  std::function<void(int)> run_;
  mutable int passes_ = 0;
};

class Decoder : public testing::TestWithParam<int> {
 protected:
  MadeJob job{GetParam()};
};

TEST_P(Decoder, ReadsTheMainThread) { EXPECT_EQ(job.stack().value(), made_stack()); }

TEST_P(Decoder, ThreadThatRunsNothingHasAnEmptyStack) {
  job.put(job.current_frame, Address{0});
  EXPECT_EQ(job.stack().value(), Stack());
}

TEST_P(Decoder, NamesAreMadePrintable) {
  job.call(job.add_code(U"a\x1b[2J\nb.py", std::u32string{U'x', char32_t{0xdc80}, char32_t{0x7fff'ffff}}, 1), 0);
  EXPECT_EQ(job.stack().value().front(), (StackFrame{"a�[2J b.py", 1, "x��"}));
}

TEST_P(Decoder, InnermostFunctionMayMoveOn) {
  const RunningMemory memory(job, [&](int pass) { job.move(job.inner, pass % 3); });
  const Stack stack = stack_in(memory).value();
  ASSERT_EQ(stack.size(), 3);
  EXPECT_EQ(stack[0].function, "读取");
}

TEST_P(Decoder, CallIsLeftOutIfItsCallerMovesOn) {
  const RunningMemory memory(job, [&](int pass) { job.move(job.middle, pass % 3); });
  const Stack stack = stack_in(memory).value();
  ASSERT_EQ(stack.size(), 2);
  EXPECT_EQ(stack[0].function, "step");
}

TEST_P(Decoder, OneTornPassIsOutvoted) {
  for (const int torn : {0, 1}) {
    const RunningMemory memory(job, [&](int pass) { job.move(job.middle, pass == torn ? 2 : 1); });
    EXPECT_EQ(stack_in(memory).value(), made_stack());
  }
}

TEST_P(Decoder, StackThatNeverRepeatsIsRefused) {
  const Address other = job.add_code(U"other.py", U"other", 1);
  job.put(job.current_frame, Address{0});
  const Address lone = job.call(other, 0);
  const RunningMemory memory(job, [&](int pass) { job.put(job.current_frame, pass % 2 == 0 ? lone : job.inner); });
  EXPECT_THAT(stack_in(memory).error().message, HasSubstr("changed"));
}

TEST_P(Decoder, GeneratedCodeIsLeftOutIfItHasReturnedBeforeItIsDecoded) {
  const Address generated = job.call(job.add_code(U"<string>", U"forward", 1), 0);
  const RunningMemory memory(job, [&](int pass) { job.put(job.current_frame, pass % 3 == 2 ? job.inner : generated); });
  EXPECT_EQ(stack_in(memory).value(), made_stack());
}

TEST_P(Decoder, LoopsAreRefused) {
  MadeJob threads = job;
  threads.put(threads.other_thread + threads.layout.thread_next, threads.other_thread);
  EXPECT_FALSE(threads.stack());
  job.put(job.outer + job.layout.frame_previous, job.middle);
  EXPECT_FALSE(job.stack());
}

TEST_P(Decoder, ObjectThatIsNoCodeIsRefused) {
  job.put(job.step_code + job.layout.object_type, Address{8});
  EXPECT_FALSE(job.stack());
}

TEST_P(Decoder, DeepStackKeepsItsInnermostFrames) {
  for (int depth = 0; depth < 3000; ++depth) job.call(job.step_code, depth == 2999 ? 2 : 0);
  const Stack stack = job.stack().value();
  EXPECT_EQ(stack.size(), kMostStackFrames);
  EXPECT_EQ(stack.front().line, 12);
}

TEST_P(Decoder, KnownFramesAreNotReadAgainUnlessTheirCodeIsReplaced) {
  const SavedMemory first(job.bytes);
  StackDecoder decoder(*find_interpreter(SavedMemory(job.bytes), std::array<Address, 1>{}).value());
  const SavedMemory second(job.bytes);
  EXPECT_EQ(decoder.main_thread(first).value(), made_stack());
  EXPECT_EQ(decoder.main_thread(second).value(), made_stack());
  EXPECT_LT(second.reads(), first.reads());

  job.put(job.step_code + job.layout.code_name, job.add_text(U"next"));
  job.bytes.replace(job.bytes.find("train.py"), 5, "other");
  const Stack stack = decoder.main_thread(SavedMemory(job.bytes)).value();
  EXPECT_EQ(stack[1].function, "next");
  EXPECT_EQ(stack[2].file, "other.py");
}

TEST_P(Decoder, DamagedMemoryGivesAStackOrAnErrorCheaply) {
  std::mt19937_64 random(GetParam());
  int refused = 0;
  for (int round = 0; round < 300; ++round) {
    MadePython damaged = job;
    for (int harm = 0; harm <= round % 12; ++harm) {
      const Address size = damaged.bytes.size();
      const std::array<Address, 4> values{random(), random() % size / 8 * 8, random() % 256, ~Address{0}};
      damaged.put(random() % size / 8 * 8, values.at(random() % values.size()));
    }
    const SavedMemory memory(damaged.bytes, round % 2 == 1);
    const auto stack = stack_in(memory);
    ASSERT_TRUE(memory.was_cheap()) << round;
    refused += stack ? 0 : 1;
    for (const StackFrame& frame : stack.value_or(Stack())) ASSERT_EQ(frame.file, printable(frame.file)) << round;
  }
  EXPECT_GT(refused, 30);
}

TEST_P(Decoder, FuzzSeedIsUpToDate) {
  const std::string path = fmt::format("{}/fuzz/seeds/python_memory/3.{}", GPUVANE_SOURCE, GetParam());
  if (environment("GPUVANE_UPDATE_SNAPSHOTS")) std::ofstream(path) << job.bytes;
  EXPECT_TRUE(read_file(path, 4096) == job.bytes) << "run this with GPUVANE_UPDATE_SNAPSHOTS=1";
}

INSTANTIATE_TEST_SUITE_P(Versions, Decoder, testing::Range(kOldestPython, kNewestPython + 1));

TEST(Interpreter, OtherVersionsAreRefusedByName) {
  EXPECT_THAT(MadeJob(8).stack().error().message, HasSubstr("an old Python"));
  EXPECT_THAT(MadeJob(15).stack().error().message, HasSubstr("Python 3.15"));
}

TEST(Interpreter, ProgramWithoutItsSymbolsIsNotPython) {
  MadeJob job(11);
  job.bytes.replace(job.bytes.find("PyCode_Type"), 2, "My");
  EXPECT_EQ(job.stack().value(), Stack());
}

}  // namespace
}  // namespace gpuvane
