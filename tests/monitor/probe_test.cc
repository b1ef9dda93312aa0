#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "monitor/probe/probe_cards.h"
#include "monitor/probe/probe_message.h"
#include "monitor/probe/probe_roll.h"

namespace gpuvane {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(ProbeMessage, AFailureHasItsReadingWithTheLargestLineFirst) {
  const auto message = parse_probe_message(
      "@failure\t42\t2097152\t\tt%40.py\t9\tstep\tpytorch\t1\tAB\t=\t\t\t\t1048576\t3145728\t\t2\t2\t"
      "a.py\t1\tf\t524288\t1\tb%1B.py\t2\tg\t1048576\t3");
  ASSERT_TRUE(message && message->failure);
  const auto& [allocator, requested_mib, free_mib, where] = *message->failure;
  EXPECT_EQ(requested_mib, 2);
  EXPECT_EQ(free_mib, std::nullopt);
  EXPECT_EQ(where, (StackFrame{"t@.py", 9, "step"}));
  EXPECT_EQ(std::tie(allocator.pid, allocator.allocated_mib), std::tuple(42, 1.0));
  EXPECT_EQ(allocator.reserved_mib, 3);
  EXPECT_EQ(allocator.fragmented_mib, std::nullopt);
  EXPECT_EQ(allocator.retries, 2U);
  EXPECT_THAT(*allocator.lines,
              ElementsAre(LineMemory{{"b\uFFFD.py", 2, "g"}, 1, 3}, LineMemory{{"a.py", 1, "f"}, 0.5, 1}));
  EXPECT_EQ(std::tie(message->device.number, message->device.uuid), std::tuple(1, "ab"));
  EXPECT_THAT(message->device.variables, ElementsAre(testing::Pair("CUDA_VISIBLE_DEVICES", "")));
}

TEST(ProbeMessage, WhatIsMalformedGivesNothing) {
  for (const char* text : {"", "hello\t1", "@hello", "@hello\t-1", "@reading\t1\tpytorch\t0", "@error\t1\ta.py\t1\tf\t",
                           "@reading\t1\tmxnet\t0\t\t\t\t\t\t5", "@reading\t1\tjax\t0\t\t\t\t\t\t-5"})
    EXPECT_FALSE(parse_probe_message(text)) << text;
  EXPECT_FALSE(parse_probe_message("@reading\t1\tjax\t0\t\t\t\t\t\t5\t\t\t\t2000000000\ta.py")->reading->lines);
}

TEST(ProbeMessage, AnErrorOfManyLinesBecomesTheOneThatMatters) {
  const auto line_of = [](const std::string& text) {
    return parse_probe_message("@error\t1\t\t\t\t" + text)->error->text;
  };
  EXPECT_EQ(line_of("Stop"), "Stop");
  EXPECT_EQ(line_of("RuntimeError: shapes differ%0Aexpected 3 in step 7%0Agot 4"), "RuntimeError: shapes differ");
  EXPECT_EQ(line_of("KeyError: Caught KeyError in DataLoader worker process 0.%0AOriginal Traceback (most recent call "
                    "last):%0A  File \"a.py\", line 1%0AKeyError: 'label'%0A"),
            "KeyError: 'label'");
}

Device probed_card(int index, const std::string& name = "H100") {
  return {.index = index, .uuid = fmt::format("GPU-a{}", index), .name = name, .vendor = "nvidia"};
}

ProbedDevice masked(int number, const std::string& mask) { return {number, "", {{"CUDA_VISIBLE_DEVICES", mask}}}; }

Frame frame_with_process(const Device& device, int pid, const std::string& command = "") {
  const auto identity =
      std::make_shared<const ProcessIdentity>(ProcessIdentity{.command = command, .of_command = true});
  return {
      .gpus = {{.device = std::make_shared<const Device>(device), .processes = {{.pid = pid, .identity = identity}}}}};
}

TEST(ProbeCards, TheUuidDecidesAndThenTheMask) {
  const ProbeCards cards({probed_card(0), probed_card(1), probed_card(2)}, {}, {});
  EXPECT_EQ(cards.find(1, {.number = 0, .uuid = "a2"}, true), 2);
  EXPECT_EQ(cards.find(1, {.number = 0, .uuid = "b7"}, true), std::nullopt);
  EXPECT_EQ(cards.find(1, {.number = 1}, true), 1);
  EXPECT_EQ(cards.find(1, masked(1, "2,0"), true), 0);
  EXPECT_EQ(cards.find(1, masked(0, "GPU-a1"), true), 1);
  EXPECT_EQ(cards.find(1, masked(2, "2,0"), true), std::nullopt);
}

TEST(ProbeCards, CudaDoesNotCountForbiddenCards) {
  EXPECT_EQ(ProbeCards({probed_card(1), probed_card(3)}, {0, 2}, {}).find(1, {.number = 1}, true), 3);
}

TEST(ProbeCards, WhereNumbersAreUncertainOnlyTheListOfProcessesTells) {
  const std::vector<std::vector<Device>> machines{{probed_card(0, "T4"), probed_card(1)}, {probed_card(1)}};
  for (const auto& devices : machines) {
    const ProbeCards cards(devices, {}, frame_with_process(devices.back(), 42));
    EXPECT_EQ(cards.find(42, {.number = 0}, true), 1);
    EXPECT_EQ(cards.find(42, {.number = 0}, false), std::nullopt);
    EXPECT_EQ(cards.find(43, {.number = 0}, true), std::nullopt);
  }
  EXPECT_EQ(ProbeCards(machines[0], {}, {}).find(1, {0, "", {{"CUDA_DEVICE_ORDER", "PCI_BUS_ID"}}}, true), 0);
}

TEST(ProbeRoll, ItReadsPythonsOwnFlagsOnly) {
  const auto why = [](std::string_view command) { return ProbeRoll().problems(command).at(0); };
  EXPECT_THAT(why("/usr/bin/python3.11 -uI a.py"), HasSubstr("python -I ignores PYTHONPATH"));
  EXPECT_THAT(why("env A=1 python -W ignore -S a.py"), HasSubstr("python -S ignores sitecustomize"));
  for (const char* command : {"python a.py -I", "python -m lib -E", "python -Wignore::ImportWarning a.py", "python -X"})
    EXPECT_THAT(why(command), HasSubstr("Python 3.9 or later")) << command;
  EXPECT_THAT(why("./train -I"), HasSubstr("no Python process"));
}

TEST(ProbeRoll, AProcessOnAGpuIsMissedEvenIfOthersReport) {
  ProbeRoll roll;
  roll.note_message(1, /*has_report=*/true);
  roll.note_processes(frame_with_process(probed_card(0), 2, "python -E b.py"));
  EXPECT_THAT(roll.problems("sh a.sh"), ElementsAre(HasSubstr("python -E b.py")));
  roll.note_message(2, /*has_report=*/false);
  EXPECT_THAT(roll.problems("sh a.sh"), IsEmpty());
}

}  // namespace
}  // namespace gpuvane
