#include "analysis/findings/live_findings.h"

#include <gmock/gmock.h>

#include "analysis/synthetic_gpu.h"

namespace gpuvane {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class GpuChecks : public ::testing::Test {
 protected:
  // The messages after so many more samples, five seconds apart.
  std::vector<std::string> after(int samples, const std::function<void(int)>& prepare = {}) {
    for (int i = 0; i < samples; ++i) {
      if (prepare) prepare(i);
      run_.frame.elapsed = static_cast<long>(timeline_.samples()) * 5s;
      findings_.add(timeline_.advance(run_.frame), run_.frame);
      run_.frame.gpus[0].xids.clear();
    }
    std::vector<std::string> said;
    for (const Finding& finding : findings_.present()) said.push_back(finding.message);
    return said;
  }

  SyntheticRun run_;
  Timeline timeline_;
  LiveFindings findings_;
};

TEST_F(GpuChecks, ALeakIsSaidWithItsRateAndEndsWithItsJob) {
  // After 20 minutes, 4200 of 80,000 MiB are left: two hours' worth.
  const auto leak = [&](int i) { run_.processes({process_of("me", 7, 75'100 + 35.0 * i / 12, 90)}); };
  EXPECT_THAT(after(241, leak), ElementsAre("leaking 35 MiB/min, full in 2 h"));
  EXPECT_EQ(findings_.present()[0].process->pid, 7);
  run_.processes({});
  EXPECT_THAT(after(4), IsEmpty());
  EXPECT_THAT(findings_.past().front().message, HasSubstr("leaking"));
}

TEST_F(GpuChecks, AnIdleHolderIsNamedAfterFiveMinutes) {
  run_.processes({process_of("me", 7, 40'960), process_of("me", 8, 500), process_of("me", 9, 9000, 50)});
  EXPECT_THAT(after(60), IsEmpty());
  EXPECT_THAT(after(241), ElementsAre("holds 40 GiB, idle for 25 min"));
  run_.processes({process_of("me", 7, 40'960, 1)});
  EXPECT_THAT(after(1), IsEmpty());
}

TEST_F(GpuChecks, UnknownIsNotIdle) {
  run_.processes({process_of("me", 7, 40'960)}).set(Field::utilization_percent, std::nullopt);
  run_.frame.gpus[0].processes[0].metrics.set(Field::utilization_percent, Value::unknown(Status::not_supported));
  EXPECT_THAT(after(100), IsEmpty());
  run_.load(0);
  EXPECT_THAT(after(61), ElementsAre("holds 40 GiB, idle for 5 min"));
}

TEST_F(GpuChecks, AFlickerOrThePowerCapIsNoFinding) {
  run_.load(99);
  after(20, [&](int i) { run_.set(Field::throttle_reasons, i % 2 == 0 ? 0x20 : 0x4); });
  EXPECT_THAT(after(20), IsEmpty());
  EXPECT_THAT(findings_.past(), IsEmpty());
  run_.set(Field::throttle_reasons, 0x48);
  EXPECT_THAT(after(3), ElementsAre("throttled (thermal) for 10 s"));
}

TEST_F(GpuChecks, AFullCardStaysSoUntilItHasClearlyEmptied) {
  run_.load(99).memory(77'600);
  EXPECT_THAT(after(3), ElementsAre("memory is 97% full"));
  run_.memory(75'200);
  EXPECT_THAT(after(1), ElementsAre("memory is 94% full"));
  run_.memory(70'000);
  EXPECT_THAT(after(1), IsEmpty());
}

TEST_F(GpuChecks, AnXidIsCountedAndShownForTenMinutes) {
  EXPECT_THAT(after(2, [&](int /*i*/) { run_.frame.gpus[0].xids = {79}; }), ElementsAre(HasSubstr("Xid 79, 2 times")));
  EXPECT_FALSE(findings_.has_news());
  EXPECT_THAT(after(120), ::testing::SizeIs(1));
  EXPECT_THAT(after(1), IsEmpty());
}

}  // namespace
}  // namespace gpuvane
