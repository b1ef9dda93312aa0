#include "monitor/alerts.h"

#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace gpuvane {
namespace {

using testing::ElementsAre;
using Due = Alerts::Due;

Finding holding(FindingKind kind, Duration since, Duration now, Severity severity = Severity::critical) {
  return {.kind = kind, .severity = severity, .gpu = 0, .span = {{.elapsed = since}, {.elapsed = now}}};
}

TEST(Alerts, RemindersComeEverMoreRarely) {
  Alerts alerts;
  std::vector<long> minutes;
  for (Duration now = 0s; now <= 4h; now += 1min) {
    const Due due = alerts.take(holding(FindingKind::hung, 0s, now), now);
    if (due != Due::no) minutes.push_back(now / 1min);
    EXPECT_EQ(due == Due::first, now == 0s);
  }
  EXPECT_THAT(minutes, ElementsAre(0, 15, 45, 105, 225));
}

TEST(Alerts, ALeakThatFlickersBetweenSeveritiesIsToldOnce) {
  Alerts alerts;
  EXPECT_EQ(alerts.take(holding(FindingKind::memory_leak, 0s, 60s), 60s), Due::first);
  EXPECT_EQ(alerts.take(holding(FindingKind::memory_leak, 0s, 120s, Severity::warning), 120s), Due::no);
  EXPECT_EQ(alerts.take(holding(FindingKind::memory_leak, 10s, 180s), 180s), Due::no);
}

TEST(Alerts, TroubleThatComesAndGoesIsToldAFewTimes) {
  Alerts alerts;
  std::vector<long> minutes;
  for (Duration now = 0s; now <= 20min; now += 1min) {
    if (alerts.take(holding(FindingKind::device_lost, now, now), now) == Due::first) minutes.push_back(now / 1min);
  }
  EXPECT_THAT(minutes, ElementsAre(0, 1, 2, 17));
}

TEST(Alerts, ABriefSilenceOfTheDriverIsNotTold) {
  Alerts alerts;
  EXPECT_EQ(alerts.take(holding(FindingKind::unresponsive, 0s, 2s), 2s), Due::no);
  EXPECT_FALSE(alerts.was_told(holding(FindingKind::unresponsive, 0s, 2s)));
  EXPECT_EQ(alerts.take(holding(FindingKind::unresponsive, 0s, 6s), 6s), Due::first);
}

}  // namespace
}  // namespace gpuvane
