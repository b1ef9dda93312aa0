#include "launch/bench/card_meter.h"

#include <gmock/gmock.h>

namespace gpuvane {
namespace {

enum class Whose { ours, theirs, unidentified };

Process metered_process(int pid, Whose whose, double mib, double percent = 0) {
  const auto identity = std::make_shared<ProcessIdentity>(ProcessIdentity{.of_command = whose == Whose::ours});
  return {.pid = pid,
          .metrics = {{Field::memory_used_mib, Value::known(mib)}, {Field::utilization_percent, Value::known(percent)}},
          .identity = whose == Whose::unidentified ? nullptr : identity};
}

DeviceSample metered_card(double used_mib, std::vector<Process> processes = {}, Field field = Field::power_w,
                          double value = 100) {
  return {.device = std::make_shared<Device>(),
          .metrics = {{Field::memory_used_mib, Value::known(used_mib)}, {field, Value::known(value)}},
          .process_status = Status::ok,
          .processes = std::move(processes)};
}

// The samples are half a second apart.
CardUse meter_run(const DeviceSample& before, const std::vector<DeviceSample>& during, const DeviceSample& after) {
  CardMeter meter("");
  meter.rest(before);
  meter.begin(before);
  Duration elapsed{};
  for (const DeviceSample& sample : during) meter.add(sample, std::exchange(elapsed, elapsed + 500ms));
  if (!meter.is_at_rest(after)) meter.rest(after);
  return meter.end(after, elapsed);
}

TEST(CardMeter, APeakCountsEvenIfNoListShowsIt) {
  const Process desktop = metered_process(1, Whose::theirs, 400);
  const DeviceSample idle = metered_card(500, {desktop});
  const CardUse use = meter_run(idle, {metered_card(9500, {desktop}), idle}, idle);
  EXPECT_EQ(use.peak_mib, 9000);
  EXPECT_EQ(use.spoilt_by, "");
  EXPECT_EQ(meter_run(idle, {}, idle).peak_mib, std::nullopt);
}

TEST(CardMeter, InAContainerTheNewProcessIsOurs) {
  const Process job = metered_process(7, Whose::unidentified, 4000, 90);
  EXPECT_EQ(meter_run(metered_card(0), {metered_card(4000, {job})}, metered_card(0)).spoilt_by, "");
  EXPECT_NE(meter_run(metered_card(0), {metered_card(4000, {job})}, metered_card(4000, {job})).spoilt_by, "");
  const DeviceSample both = metered_card(5000, {job, metered_process(8, Whose::ours, 1000)});
  EXPECT_NE(meter_run(metered_card(0), {both}, metered_card(0)).spoilt_by, "");
}

TEST(CardMeter, AHiddenNeighbourThatComesAndGoesSpoilsTheRun) {
  DeviceSample crowded = metered_card(9000, {metered_process(8, Whose::ours, 1000)});
  crowded.process_status = Status::partial;
  EXPECT_NE(meter_run(metered_card(0), {crowded, crowded}, metered_card(0)).spoilt_by, "");
  // The job may have freed memory between the two readings of one sample.
  EXPECT_EQ(meter_run(metered_card(0), {crowded}, metered_card(0)).spoilt_by, "");
}

TEST(CardMeter, UnifiedMemoryIsTakenFromTheList) {
  const auto unified = [](DeviceSample sample, double host_mib) {
    sample.metrics.set(Field::memory_used_mib, Value::known(host_mib, Status::shared));
    return sample;
  };
  const DeviceSample busy = unified(metered_card(0, {metered_process(8, Whose::ours, 1000)}), 30'000);
  const CardUse use = meter_run(unified(metered_card(0), 9000), {busy}, unified(metered_card(0), 20'000));
  EXPECT_EQ(use.peak_mib, 1000);
  EXPECT_EQ(use.spoilt_by, "");
}

TEST(CardMeter, EnergyIsTheCountersOrElseFromPower) {
  const std::vector during(4, metered_card(0));
  const auto counted = [](double joules) { return metered_card(0, {}, Field::energy_j, joules); };
  EXPECT_EQ(meter_run(counted(1000), during, counted(1350)).energy_j, 350);
  EXPECT_EQ(meter_run(metered_card(0), during, metered_card(0)).energy_j, 200);
}

TEST(CardMeter, UtilizationLeavesOutWhatTrailsFromTheRunBefore) {
  const auto busy = [](double percent) { return metered_card(0, {}, Field::utilization_percent, percent); };
  EXPECT_EQ(meter_run(busy(100), {busy(100), busy(65), busy(30), busy(30)}, busy(30)).utilization_percent, 30);
}

}  // namespace
}  // namespace gpuvane
