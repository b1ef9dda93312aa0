#include "launch/placement/placement.h"

#include <fcntl.h>

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "launch/limits/user_use.h"
#include "launch/placement/candidates.h"

namespace gpuvane {
namespace {

using testing::ElementsAre;
using testing::Pair;
using testing::UnorderedElementsAre;

DeviceSample card(int index, std::string vendor, bool is_integrated = false, RuntimeIdentity runtime = {}) {
  DeviceSample gpu{.device = std::make_shared<Device>(Device{.index = index,
                                                             .uuid = fmt::format("GPU-{}", index),
                                                             .name = vendor,
                                                             .vendor = std::move(vendor),
                                                             .is_integrated = is_integrated,
                                                             .runtime = std::move(runtime)}),
                   .process_status = Status::ok};
  gpu.metrics.set(Field::utilization_percent, Value::known(0));
  gpu.metrics.set(Field::memory_used_mib, Value::known(0));
  gpu.metrics.set(Field::memory_total_mib, Value::known(24'000));
  return gpu;
}

// What a job would be told on an empty machine.
Assignment assign(const Frame& frame, LaunchRequest request, const std::map<std::string, std::string>& variables = {}) {
  request.need.policy = Policy::first;
  const auto inherited = [&](const char* name) {
    return variables.contains(name) ? std::optional(variables.at(name)) : std::nullopt;
  };
  const auto candidates = Candidates::find(request, frame, false, inherited).value();
  const auto slots = SlotMapper(ProcFs("")).map(frame, {});
  std::vector<const GpuSlot*> chosen;
  for (const std::size_t at : choose_slots(slots, candidates.keys(slots), request.need).chosen)
    chosen.push_back(&slots[at]);
  return chosen.empty() ? Assignment() : candidates.assign(chosen);
}

TEST(Candidates, TheFirstVendorWithDiscreteCardsIsTheDefault) {
  const Frame frame{.gpus = {card(0, "intel", true), card(1, "amd", true), card(2, "amd"), card(3, "intel")}};
  EXPECT_THAT(assign(frame, {}).gpus, ElementsAre(2));
  EXPECT_THAT(assign(frame, {.vendor = "intel"}).gpus, ElementsAre(3));
  EXPECT_THAT(assign(frame, {.gpus = "0"}).gpus, ElementsAre(0));
}

// Level Zero shows two Max cards as four devices, unless the mask names tiles with a dot.
TEST(Candidates, AnInheritedLevelZeroMaskCountsTiles) {
  const Frame frame{.gpus = {card(0, "intel", false, {.tiles = 2}), card(1, "intel", false, {.tiles = 2})}};
  for (const auto& [mask, gpu, hierarchy] :
       {std::tuple("1", 0, "FLAT"), std::tuple("2", 1, "FLAT"), std::tuple("0.1", 0, "COMPOSITE")}) {
    Assignment given = assign(frame, {}, {{"ZE_AFFINITY_MASK", mask}});
    EXPECT_THAT(given.gpus, ElementsAre(gpu)) << mask;
    EXPECT_EQ(given.environment["ZE_AFFINITY_MASK"], mask);
    EXPECT_EQ(given.environment["ZE_FLAT_DEVICE_HIERARCHY"], hierarchy);
  }
}

// Without ZE_ENABLE_PCI_ID_DEVICE_ORDER, Level Zero counts discrete cards first.
TEST(Candidates, AnInheritedLevelZeroMaskIsWrittenAgainInPciOrder) {
  const Frame frame{.gpus = {card(0, "intel", true), card(1, "intel")}};
  Assignment given = assign(frame, {}, {{"ZE_AFFINITY_MASK", "0"}});
  EXPECT_THAT(given.gpus, ElementsAre(1));
  EXPECT_EQ(given.environment["ZE_AFFINITY_MASK"], "1");
}

TEST(Candidates, EachVendorGetsItsVariableAndItsOwnNumbers) {
  const Frame frame{.gpus = {card(0, "nvidia"), card(1, "amd", false, {{1}}), card(2, "amd", false, {{0}}),
                             card(3, "intel"), card(4, "intel"), card(5, "huawei"), card(6, "qualcomm", true)}};
  EXPECT_THAT(
      assign(frame, {.gpus = "2"}).environment,
      UnorderedElementsAre(Pair("ROCR_VISIBLE_DEVICES", "0"), Pair("HIP_VISIBLE_DEVICES", "0"),
                           Pair("CUDA_VISIBLE_DEVICES", std::nullopt), Pair("GPU_DEVICE_ORDINAL", std::nullopt)));
  EXPECT_EQ(assign(frame, {.gpus = "4"}).environment["ZE_AFFINITY_MASK"], "1");
  EXPECT_THAT(assign(frame, {.gpus = "4", .masks = false}).devices, ElementsAre(1));
  EXPECT_THAT(assign(frame, {.gpus = "5"}).environment, ElementsAre(Pair("ASCEND_RT_VISIBLE_DEVICES", "0")));
  EXPECT_THAT(assign(frame, {.gpus = "6"}).environment, ElementsAre());
}

TEST(Candidates, HipsMaskCountsWithinRocrs) {
  const Frame frame{.gpus = {card(0, "amd"), card(1, "amd"), card(2, "amd"), card(3, "amd")}};
  EXPECT_EQ(assign(frame, {}, {{"ROCR_VISIBLE_DEVICES", "1,3"}, {"HIP_VISIBLE_DEVICES", "1"}})
                .environment["ROCR_VISIBLE_DEVICES"],
            "3");
  EXPECT_THAT(assign(frame, {}, {{"ROCR_VISIBLE_DEVICES", "2"}, {"CUDA_VISIBLE_DEVICES", "2"}}).gpus, ElementsAre(2));
}

TEST(Slots, APartialUtilizationIsJudgedByItsUpperBound) {
  Frame frame{.gpus = {card(0, "intel")}};
  Metrics& metrics = frame.gpus[0].metrics;
  metrics.set(Field::utilization_percent, Value::known(0, Status::partial));
  EXPECT_THAT(assign(frame, {}).gpus, ElementsAre());
  metrics.set(Field::awake_percent, Value::known(95));
  EXPECT_THAT(assign(frame, {}).gpus, ElementsAre());
  metrics.set(Field::awake_percent, Value::known(2));
  EXPECT_THAT(assign(frame, {}).gpus, ElementsAre(0));
}

TEST(Slots, TheHostsUseOfUnifiedMemoryTakesRoomButLeavesTheCardIdle) {
  Frame frame{.gpus = {card(0, "nvidia", true)}};
  frame.gpus[0].metrics.set(Field::memory_used_mib, Value::known(10'000, Status::shared));
  EXPECT_THAT(assign(frame, {}).gpus, ElementsAre(0));
  EXPECT_THAT(assign(frame, {.need = {.mib = 14'001}}).gpus, ElementsAre());
}

TEST(Slots, AJobThatAllocatesBetweenTwoDriverCallsHidesNoOtherProcess) {
  Frame frame{.gpus = {card(0, "nvidia")}};
  const auto identity = std::make_shared<ProcessIdentity>();
  frame.gpus[0].metrics.set(Field::memory_used_mib, Value::known(8000));
  frame.gpus[0].processes = {
      {.pid = 1, .metrics = {{Field::memory_used_mib, Value::known(8000)}}, .identity = identity},
      {.pid = getpid(), .metrics = {{Field::memory_used_mib, Value::known(10'000)}}, .identity = identity}};
  const ReservationEntry reservation{{.shares = {{SlotMapper(ProcFs("")).map(frame, {})[0].key, 10'000}}}, getpid()};
  EXPECT_EQ(SlotMapper(ProcFs("")).map(frame, std::array{reservation})[0].committed_mib(), 18'000);
}

RC_GTEST_PROP(RangeLocks, ListsEveryLockInWhateverOrderTheyWereTaken, ()) {
  const auto open_directory = [] { return RangeLocks(open_file(testing::TempDir(), O_RDONLY).value()); };
  // Far from the offsets that anything else uses, and apart from other runs of this test.
  const ByteRange ours{(std::uint64_t{1} << 50) + (static_cast<std::uint64_t>(getpid()) << 20), 1 << 20};
  const auto slots = *rc::gen::unique<std::vector<unsigned>>(rc::gen::inRange(0U, 1000U));
  std::vector<RangeLocks> holders;
  std::vector<ByteRange> expected;
  for (const unsigned slot : slots) {
    expected.push_back({ours.start + 100 * slot, 1 + slot % 100});
    holders.push_back(open_directory());
    RC_ASSERT(holders.back().lock(expected.back()).has_value());
  }
  std::ranges::sort(expected, {}, &ByteRange::start);
  RC_ASSERT(open_directory().list(ours).value() == expected);
}

TEST(UserUse, CountsProcessesThatCameAndWent) {
  const auto second = static_cast<double>(sysconf(_SC_CLK_TCK));
  // 11 ends after half a second more, 12 lives for one second in between, and 10 waits for both. Init reaps 20.
  const UserReading earlier{SteadyTime(10s),
                            {{10, {.parent = 1, .cpu_ticks = second}},
                             {11, {.parent = 10, .cpu_ticks = 50 * second}},
                             {20, {.parent = 1, .cpu_ticks = 900 * second}}}};
  const UserReading later{
      SteadyTime(12s),
      {{10, {.parent = 1, .cpu_ticks = 52.5 * second}}, {13, {.parent = 10, .cpu_ticks = 0.5 * second}}}};
  EXPECT_DOUBLE_EQ(cores_used(earlier, later), 1);
}

}  // namespace
}  // namespace gpuvane
