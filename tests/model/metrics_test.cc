#include "model/metrics.h"

#include <utility>

#include <gtest/gtest.h>

namespace gpuvane {
namespace {

Metrics power_and_clock() { return {{Field::power_w, Value::known(250)}, {Field::clock_mhz, Value::known(1980)}}; }

TEST(Metrics, ZeroUnknownAndAbsentAreThreeDifferentThings) {
  const Metrics metrics{{Field::power_w, Value::known(0)}, {Field::fan_percent, Value::unknown(Status::not_supported)}};
  EXPECT_EQ(metrics.fields(), (FieldSet{Field::power_w, Field::fan_percent}));
  EXPECT_EQ(metrics.number(Field::power_w), 0);
  EXPECT_EQ(metrics.number(Field::fan_percent), std::nullopt);
  EXPECT_EQ(metrics[Field::fan_percent].status(), Status::not_supported);
  EXPECT_EQ(metrics.number(Field::clock_mhz), std::nullopt);
  EXPECT_EQ(metrics[Field::clock_mhz].status(), Status::no_data);
}

TEST(Metrics, SettingAFieldAgainChangesOnlyThatField) {
  Metrics metrics = power_and_clock();
  // The index of a value is one byte, so it would overflow here if each call stored another value.
  for (int watts = 0; watts <= 256; ++watts) metrics.set(Field::power_w, Value::known(watts, Status::estimated));
  EXPECT_EQ(metrics[Field::power_w], Value::known(256, Status::estimated));
  EXPECT_EQ(metrics.number(Field::clock_mhz), 1980);
}

TEST(Metrics, SetUnknownOverwritesAndAddsFields) {
  Metrics metrics = power_and_clock();
  metrics.set_unknown({Field::power_w, Field::fan_percent}, Status::error);
  EXPECT_EQ(metrics[Field::power_w], Value::unknown(Status::error));
  EXPECT_EQ(metrics[Field::fan_percent], Value::unknown(Status::error));
  EXPECT_EQ(metrics.number(Field::clock_mhz), 1980);
}

TEST(Metrics, HoldsEveryFieldAtOnce) {
  Metrics metrics;
  for (std::size_t i = kFieldCount; i-- > 0;) metrics.set(static_cast<Field>(i), Value::known(static_cast<double>(i)));
  for (std::size_t i = 0; i < kFieldCount; ++i)
    EXPECT_EQ(metrics.number(static_cast<Field>(i)), static_cast<double>(i));
}

TEST(Metrics, NoOldValueComesBackAfterClear) {
  Metrics metrics = power_and_clock();
  metrics.clear();
  EXPECT_TRUE(metrics.fields().empty());
  metrics.set(Field::clock_mhz, Value::known(345));
  EXPECT_EQ(metrics.number(Field::clock_mhz), 345);
  EXPECT_EQ(metrics[Field::power_w].status(), Status::no_data);
}

TEST(Metrics, ACopyIsIndependent) {
  const Metrics original = power_and_clock();
  Metrics copy = original;
  copy.set(Field::power_w, Value::known(70));
  EXPECT_EQ(original.number(Field::power_w), 250);
  EXPECT_EQ(copy.number(Field::power_w), 70);
  EXPECT_EQ(copy.number(Field::clock_mhz), 1980);
}

// NOLINTBEGIN(bugprone-use-after-move,clang-analyzer-cplusplus.Move): the moved-from state is what is tested
TEST(Metrics, AMoveLeavesTheSourceEmptyAndUsable) {
  Metrics source = power_and_clock();
  Metrics target = std::move(source);
  EXPECT_EQ(target.number(Field::clock_mhz), 1980);
  EXPECT_TRUE(source.fields().empty());
  EXPECT_EQ(source.number(Field::clock_mhz), std::nullopt);

  source.set(Field::fan_percent, Value::known(40));
  target = std::move(source);
  EXPECT_EQ(target.fields(), FieldSet{Field::fan_percent});
  EXPECT_EQ(target.number(Field::fan_percent), 40);
  EXPECT_TRUE(source.fields().empty());
}
// NOLINTEND(bugprone-use-after-move,clang-analyzer-cplusplus.Move)

}  // namespace
}  // namespace gpuvane
