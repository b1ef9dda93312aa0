#include "analysis/findings/live_findings.h"

#include <gmock/gmock.h>

#include "analysis/synthetic_gpu.h"

namespace gpuvane {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class PresentFindings : public ::testing::Test {
 protected:
  // Takes so many more samples, five seconds apart, and gives what a live screen would then say.
  std::vector<std::string> after(int samples, const std::function<void(int)>& prepare = {}) {
    for (int i = 0; i < samples; ++i) {
      if (prepare) prepare(i);
      run_.frame.elapsed = static_cast<long>(timeline_.samples()) * 5s;
      findings_.add(timeline_.advance(run_.frame), run_.frame);
      run_.frame.gpus[0].xids.clear();
    }
    std::vector<std::string> said;
    for (const Finding& finding : findings_.present()) said.push_back(finding.brief);
    return said;
  }

  SyntheticRun run_;
  Timeline timeline_;
  LiveFindings findings_;
};

TEST_F(PresentFindings, ALeakIsSaidWithItsRateAndEndsWithItsJob) {
  // After 20 minutes, 4200 of 80,000 MiB are left: two hours' worth.
  const auto leak = [&](int i) { run_.processes({process_of("me", 7, 75'100 + 35.0 * i / 12, 90)}); };
  EXPECT_THAT(after(241, leak), ElementsAre("leaking 35 MiB/min, full in 2 h"));
  EXPECT_EQ(findings_.present()[0].process->pid, 7);
  run_.processes({});
  EXPECT_THAT(after(4), IsEmpty());
  EXPECT_THAT(findings_.past().front().brief, HasSubstr("leaking"));
}

TEST_F(PresentFindings, AnIdleHolderIsNamedAfterFiveMinutes) {
  run_.processes({process_of("me", 7, 40'960), process_of("me", 8, 500), process_of("me", 9, 9000, 50)});
  EXPECT_THAT(after(60), IsEmpty());
  EXPECT_THAT(after(241), ElementsAre("holds 40 GiB, idle for 25 min"));
  run_.processes({process_of("me", 7, 40'960, 1)});
  EXPECT_THAT(after(1), IsEmpty());
}

TEST_F(PresentFindings, UnknownIsNotIdle) {
  run_.processes({process_of("me", 7, 40'960)}).set(Field::utilization_percent, std::nullopt);
  run_.frame.gpus[0].processes[0].metrics.set(Field::utilization_percent, Value::unknown(Status::not_supported));
  EXPECT_THAT(after(100), IsEmpty());
  run_.load(0);
  EXPECT_THAT(after(61), ElementsAre("holds 40 GiB, idle for 5 min"));
}

TEST_F(PresentFindings, AFlickerOrThePowerCapIsNoFinding) {
  run_.load(99);
  after(20, [&](int i) { run_.set(Field::throttle_reasons, i % 2 == 0 ? 0x20 : 0x4); });
  EXPECT_THAT(after(20), IsEmpty());
  EXPECT_THAT(findings_.past(), IsEmpty());
  run_.set(Field::throttle_reasons, 0x48);
  EXPECT_THAT(after(3), ElementsAre(::testing::StartsWith("unhealthy: the hardware is slowing down"),
                                    "throttled (thermal) for 10 s"));
}

TEST_F(PresentFindings, AFullCardStaysSoUntilItHasClearlyEmptied) {
  run_.load(99).memory(77'600);
  EXPECT_THAT(after(3), ElementsAre("memory is 97% full"));
  run_.memory(75'200);
  EXPECT_THAT(after(1), ElementsAre("memory is 94% full"));
  run_.memory(70'000);
  EXPECT_THAT(after(1), IsEmpty());
}

TEST_F(PresentFindings, AnXidIsCountedAndShownForTenMinutes) {
  EXPECT_THAT(after(2, [&](int /*i*/) { run_.frame.gpus[0].xids = {79}; }), ElementsAre(HasSubstr("Xid 79, 2 times")));
  EXPECT_FALSE(findings_.has_new_finding());
  EXPECT_THAT(after(120), ::testing::SizeIs(1));
  EXPECT_THAT(after(1), IsEmpty());
}

TEST_F(PresentFindings, ASilentDriverIsReportedUntilItAnswers) {
  run_.frame.gpus[0].state = DeviceState::unresponsive;
  EXPECT_THAT(after(1), IsEmpty());
  EXPECT_THAT(after(1), ElementsAre("the driver does not answer"));
  EXPECT_EQ(findings_.present()[0].message, "GPU 0 was unresponsive for 5 s");
  run_.frame.gpus[0].state = DeviceState::ok;
  EXPECT_THAT(after(1), IsEmpty());
}

TEST_F(PresentFindings, AFullInstanceIsNamedUntilItIsDestroyed) {
  const Metrics full{{Field::memory_used_mib, Value::known(9800)}, {Field::memory_total_mib, Value::known(10'000)}};
  run_.load(99).memory(9800).frame.gpus[0].instances = {{"a", "1g.10gb", 3, 0, full}};
  ASSERT_THAT(after(3), ElementsAre("memory is 98% full"));
  EXPECT_EQ(findings_.present()[0].scope()->name(), "GPU 0 (MIG 3)");
  run_.frame.gpus[0].instances.clear();
  EXPECT_THAT(after(1), IsEmpty());
}

TEST_F(PresentFindings, ACopyGoesOnFromWhereItWasTaken) {
  run_.load(99).memory(77'600);
  after(2);
  const LiveFindings copy = findings_;
  run_.memory(1000);
  after(5);
  findings_ = copy;
  run_.memory(77'600);
  EXPECT_THAT(after(1), ElementsAre("memory is 97% full"));
}

}  // namespace
}  // namespace gpuvane
