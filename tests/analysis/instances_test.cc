#include <gmock/gmock.h>

#include "analysis/checks/check.h"
#include "analysis/probed_run.h"

namespace gpuvane {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

// A card of 80,000 MiB with two GPU instances. Number 1 has 70,000 MiB, which the compute instances "a" and "b" share.
// Number 2 has 10,000 MiB, and is the compute instance "c".
class DividedCard : public testing::Test {
 protected:
  DividedCard() {
    card().instances = {{"a", "1c.6g.70gb", 1, 0}, {"b", "5c.6g.70gb", 1, 1}, {"c", "1g.10gb", 2, 0}};
    use(0, 0);
  }

  DeviceSample& card() { return run_.frame.gpus[0]; }

  SyntheticRun& use(double large_mib, double small_mib) {
    for (Instance& instance : card().instances) {
      const bool is_large = instance.gpu_instance == 1;
      instance.metrics = {{Field::memory_used_mib, Value::known(is_large ? large_mib : small_mib)},
                          {Field::memory_total_mib, Value::known(is_large ? 70'000 : 10'000)}};
    }
    return run_.memory(large_mib + small_mib);
  }

  // The command runs in "b", and someone else in "c".
  SyntheticRun& share(double my_mib, double their_mib) {
    run_.start.command = "train";
    card().processes = {process_of("me", 1, my_mib), process_of("eve", 2, their_mib)};
    card().processes[0].instance = "b";
    card().processes[1].instance = "c";
    card().process_status = Status::ok;
    return use(my_mib, their_mib);
  }

  SyntheticRun run_;
};

TEST_F(DividedCard, AFullInstanceIsNearlyOutOfMemoryOnAMostlyEmptyCard) {
  const Summary summary = use(0, 9800).sample(5).finish();
  ASSERT_THAT(messages(summary), ElementsAre("GPU 0 (MIG 2) was nearly out of memory: 9800 of 10000 MiB"));
  EXPECT_EQ(summary.findings[0].instance->uuid, "c");
  EXPECT_THAT(summary.findings[0].evidence, HasSubstr("the instance was 98% full"));
}

TEST_F(DividedCard, SharedMemoryIsReportedOnceAndNotAgainForTheCard) {
  const Summary summary = use(69'000, 9000).sample(5).finish();
  EXPECT_THAT(messages(summary), ElementsAre("GPU 0 (MIG 1) was nearly out of memory: 69000 of 70000 MiB"));
  ASSERT_THAT(summary.gpus[0].instances, SizeIs(2));
  EXPECT_EQ(summary.gpus[0].instances[0].identity.profile, "6g.70gb");
  EXPECT_EQ(summary.gpus[0].instances[0].stats(Field::memory_used_mib)->count, 5);
}

TEST_F(DividedCard, TheCardKeepsAFindingThatNoInstanceHas) {
  EXPECT_THAT(messages(use(1000, 1000).memory(79'000).sample(5).finish()),
              ElementsAre("GPU 0 was nearly out of memory: 79000 of 80000 MiB"));
}

TEST_F(DividedCard, ASpikeIsJudgedByTheInstancesSizeAndReportedOnce) {
  use(30'000, 2000).sample(30);
  use(30'000, 3000).sample(1);  // half as much again in the instance, but 3% more on the card
  use(30'000, 2000).sample(30);
  use(60'000, 2000).sample(1);
  EXPECT_THAT(messages(use(30'000, 2000).sample(30).finish()),
              ElementsAre("Memory spike to 3000 MiB on GPU 0 (MIG 2)", "Memory spike to 60000 MiB on GPU 0 (MIG 1)"));
}

TEST_F(DividedCard, ALeakEndsAtTheInstancesSize) {
  // After 600 s at 5 MiB/s, 5000 of the instance's 10,000 MiB are left. The card would last for over four hours.
  run_.sample(601, [&](int i) { use(0, 2000 + 5 * i); });
  EXPECT_THAT(run_.urgent_leaks(), SizeIs(1));
  const Summary summary = run_.finish();
  ASSERT_THAT(messages(summary),
              ElementsAre(HasSubstr("on GPU 0 (MIG 2): use grew by 300 MiB/min, which fills the instance")));
  EXPECT_NEAR(*figure(summary.findings[0], "seconds_to_full"), 1000, 5);
  EXPECT_EQ(summary.gpus[0].leak_verdict, LeakVerdict::leak);
}

TEST_F(DividedCard, TheCommandsLeakIsNamedOnceWithItsDeadline) {
  const auto leaks =
      findings_of(run_.sample(601, [&](int i) { share(57'000 + 5 * i, 500); }).finish(), FindingKind::memory_leak);
  ASSERT_THAT(leaks, SizeIs(1));
  EXPECT_EQ(leaks[0].process->instance, "b");
  EXPECT_NEAR(*figure(leaks[0], "seconds_to_full"), 2000, 5);
}

TEST_F(DividedCard, AJobDiesOfTheLeakInTheInstanceThatFilled) {
  const auto reading = [](int pid, int line, double mib) {
    return AllocatorReading{
        .pid = pid, .gpu = 0, .allocated_mib = mib, .reserved_mib = mib, .lines = listing_of({at_line(line, mib)})};
  };
  run_.sample(601, [&](int i) {
    const double large_mib = 57'000 + 5 * i;
    const double small_mib = 3800 + 10 * i;
    share(large_mib, small_mib);
    card().processes[1].identity = card().processes[0].identity;
    run_.frame.probe = std::make_shared<ProbeReports>(
        ProbeReports{.allocators = {reading(1, 7, large_mib), reading(2, 30, small_mib)}});
  });
  const Finding death = findings_of(run_.finish(/*exit_status=*/1), FindingKind::died).at(0);
  EXPECT_EQ(death.message, "The job probably ran out of memory on GPU 0 (MIG 2)");
  EXPECT_THAT(death.advice, HasSubstr("Fix the leak at train.py:30"));
}

TEST_F(DividedCard, AnotherUsersInstanceIsNotBlamedOnTheCommand) {
  share(9000, 9900).sample(5);
  EXPECT_THAT(run_.summarizer.present_findings(run_.start), IsEmpty());
  EXPECT_THAT(findings_of(run_.finish(/*exit_status=*/1), FindingKind::near_oom), IsEmpty());
}

TEST_F(DividedCard, AJobThatTakesItsInstanceInAdvanceHidesLeaks) {
  EXPECT_EQ(use(0, 9000).sample(300).finish().gpus[0].leak_verdict, LeakVerdict::hidden);
}

TEST_F(DividedCard, AnInstanceThatIsMadeAnewStartsAfresh) {
  use(0, 9000).sample(5);
  card().instances = {{"d", "7g.80gb", 2, 0, {{Field::memory_used_mib, Value::known(100)}}}};
  const GpuSummary gpu = run_.sample(5).finish().gpus[0];
  ASSERT_THAT(gpu.instances, SizeIs(3));
  EXPECT_EQ(gpu.instances[2].stats(Field::memory_used_mib)->max, 100);
}

TEST_F(DividedCard, TheInstancesAreEnoughForACheckWhereTheCardIsHidden) {
  use(1000, 1000).set(Field::memory_used_mib, {}).set(Field::memory_total_mib, {}).sample(300);
  const CheckOutcome outcome = evaluate_checks(*parse_checks("near_oom,memory_leak", false), run_.finish());
  EXPECT_THAT(outcome.unknown, IsEmpty());
  EXPECT_THAT(outcome.doubts, IsEmpty());
}

}  // namespace
}  // namespace gpuvane
