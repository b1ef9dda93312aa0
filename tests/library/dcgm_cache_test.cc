#include <thread>

#include <gmock/gmock.h>

#include "dcgm/cache.h"
#include "engine/fake_backend.h"

namespace gpuvane::dcgm {
namespace {

using ::testing::ElementsAre;

constexpr int kTemperatureId = 150;
constexpr Key kTemperature{{EntityGroup::gpu, 0}, kTemperatureId};

std::vector<std::int64_t> numbers_in(const std::vector<Entry>& entries) {
  std::vector<std::int64_t> numbers;
  numbers.reserve(entries.size());
  for (const Entry& entry : entries) numbers.push_back(std::get<std::int64_t>(entry.sample.reading));
  return numbers;
}

// The fake GPU's temperature is the number of its reads.
struct DcgmCacheRig {
  explicit DcgmCacheRig(const Clock& clock)
      : engine(
            *Engine::start({.backends = {fake_backend({std::make_shared<FakeGpu>()})}, .platform = {.clock = &clock}})),
        cache(*engine) {}

  std::shared_ptr<Subscription> subscribe(Duration period, Retention retention = {}) {
    return *cache.subscribe(
        {.entities = {kTemperature.entity}, .fields = {kTemperatureId}, .period = period, .retention = retention});
  }

  std::unique_ptr<Engine> engine;
  Cache cache;
};

// Never destroyed, because the engine's threads are abandoned.
ManualClock& dcgm_test_clock() {
  static auto* const clock = new ManualClock;
  return *clock;
}

TEST(DcgmFields, EveryIdInTheFieldTableIsOneOfDcgms) {
  for (const FieldInfo& field : kGpuFieldTable) {
    EXPECT_TRUE(field.dcgm_id == 0 || find_meta(field.dcgm_id) != nullptr) << field.name;
  }
}

TEST(DcgmFields, ComputeModesAreRenumberedAndAHugeNumberIsBlank) {
  DeviceSample gpu{.device = std::make_shared<Device>()};
  const auto translated = [&](int id, Field field, double number) {
    gpu.metrics.set(field, Value::known(number));
    return std::get<std::int64_t>(Translator(*find_meta(id), 1).translate(gpu).at(0));
  };
  EXPECT_EQ(translated(65, Field::compute_mode, 0), 0);
  EXPECT_EQ(translated(65, Field::compute_mode, 2), 1);
  EXPECT_EQ(translated(65, Field::compute_mode, 3), 2);
  EXPECT_EQ(translated(156, Field::energy_j, 0x1p64 / 1000), 0x7ffffffffffffff0);
}

TEST(DcgmEntities, InstancesAreNumberedWithinTheirKindAndOneThatIsGoneIsUnknown) {
  DeviceSample card{.device = std::make_shared<Device>(), .metrics = {{Field::power_w, Value::known(70)}}};
  card.instances = {
      {.uuid = "a", .gpu_instance = 2}, {.uuid = "b", .gpu_instance = 2}, {.uuid = "c", .gpu_instance = 9}};
  EXPECT_EQ(sample_of_instance({EntityGroup::compute_instance, 1}, card).device->uuid, "b");
  EXPECT_EQ(sample_of_instance({EntityGroup::gpu_instance, 1}, card).device->uuid, "c");
  EXPECT_EQ(sample_of_instance({EntityGroup::gpu_instance, 1}, card).metrics.number(Field::power_w), 70);
  EXPECT_EQ(sample_of_instance({EntityGroup::gpu_instance, 2}, card).metrics.number(Field::power_w), std::nullopt);
}

TEST(DcgmCache, AFutureSampleIsTheLatestAtOnceButNewOnlyWhenItsTimeHasCome) {
  ManualClock& clock = dcgm_test_clock();
  DcgmCacheRig rig(clock);
  ASSERT_TRUE(rig.cache.inject(kTemperature, std::int64_t{99}, clock.wall() + 10s));
  const auto subscription = rig.subscribe(1h);
  WallTime cursor;
  EXPECT_THAT(numbers_in(subscription->latest()), ElementsAre(99));
  EXPECT_THAT(numbers_in(subscription->since(cursor)), ElementsAre(1));
  clock.advance(10s);
  EXPECT_THAT(numbers_in(subscription->since(cursor)), ElementsAre(99));
  EXPECT_THAT(numbers_in(subscription->since(cursor)), ElementsAre());
}

TEST(DcgmCache, AnInjectionPausesPollingForAPeriod) {
  ManualClock& clock = dcgm_test_clock();
  DcgmCacheRig rig(clock);
  const auto subscription = rig.subscribe(1h);
  ASSERT_TRUE(rig.cache.inject(kTemperature, std::int64_t{99}, std::nullopt));
  clock.advance(59min);
  subscription->update();
  EXPECT_THAT(numbers_in(subscription->latest()), ElementsAre(99));
  clock.advance(2min);
  subscription->update();
  EXPECT_LT(numbers_in(subscription->latest()).at(0), 99);
}

TEST(DcgmCache, OldSamplesGoByAge) {
  ManualClock& clock = dcgm_test_clock();
  DcgmCacheRig rig(clock);
  const auto subscription = rig.subscribe(1h, {.age = 25s});
  for (int i = 0; i < 4; ++i) {
    clock.advance(10s);
    subscription->update();
  }
  WallTime cursor;
  EXPECT_THAT(numbers_in(subscription->since(cursor)), ElementsAre(3, 4, 5));
}

TEST(DcgmCache, AReaderThatRacesTheSamplerMissesNothing) {
  DcgmCacheRig rig(system_clock());
  const auto subscription = rig.subscribe(1ms);
  std::vector<std::int64_t> seen;
  WallTime cursor;
  while (seen.size() < 100) {
    std::ranges::copy(numbers_in(subscription->since(cursor)), std::back_inserter(seen));
    std::this_thread::yield();
  }
  WallTime start;
  std::vector<std::int64_t> all = numbers_in(subscription->since(start));
  all.resize(seen.size());
  EXPECT_EQ(seen, all);
}

}  // namespace
}  // namespace gpuvane::dcgm
