#include "launch/sweep/measuring/memory_forecast.h"

#include <functional>

#include <gmock/gmock.h>

namespace gpuvane {
namespace {

Plan grid_of(std::initializer_list<std::string_view> parameters) {
  Plan plan{.command = {"train"}};
  for (const std::string_view text : parameters) plan.parameters.push_back(*parse_parameter(text));
  return plan;
}

// The forecast in GiB for each job but the first, when they run one after another and each takes `bs` GiB.
std::vector<double> forecasts_for(const Plan& plan, std::size_t position_of_bs) {
  MemoryForecast forecast;
  std::vector<double> gib;
  for (JobNumber job = 1; job <= plan.size(); ++job) {
    const JobTraits traits = JobTraits::of(plan, job);
    if (const auto mib = forecast.peak_of(traits, {})) gib.push_back(*mib / 1024);
    forecast.add(traits, 1024 * std::stod(traits.values.at(position_of_bs)));
  }
  return gib;
}

using testing::ElementsAre;

TEST(MemoryForecast, OneLargeJobDoesNotRaiseTheOthers) {
  EXPECT_THAT(forecasts_for(grid_of({"bs=38,8,8,8"}), 0), ElementsAre(38, 8, 8));
  EXPECT_THAT(forecasts_for(grid_of({"bs=38,8,7,6,5"}), 0), ElementsAre(38, 38, 8, 8));
}

TEST(MemoryForecast, LearnsWhichParametersMatter) {
  EXPECT_THAT(forecasts_for(grid_of({"bs=38,8", "seed=1..3"}), 0), ElementsAre(38, 38, 38, 8, 8));
  EXPECT_THAT(forecasts_for(grid_of({"seed=1..3", "bs=8,38"}), 1), ElementsAre(8, 38, 38, 8, 38));
}

TEST(MemoryForecast, AJobOfANewKindGetsNoLessThanItsNeighbourOrOneWithItsValue) {
  EXPECT_THAT(forecasts_for(grid_of({"bs=2,4,8,16,32"}), 0), ElementsAre(2, 4, 8, 16));
  EXPECT_EQ(forecasts_for(grid_of({"model=a,b", "bs=38,16,8"}), 1).at(2), 38);
}

TEST(MemoryForecast, TellsShellLinesApart) {
  const Plan plan{.parameters = {*parse_parameter("seed=1..2")}, .shell_lines = {"38", "8"}};
  EXPECT_THAT(forecasts_for(plan, 1), ElementsAre(38, 38, 8));
}

TEST(MemoryForecast, ARunningJobRaisesOnlyThoseLikeIt) {
  const Plan plan = grid_of({"bs=8,38,8,38"});
  MemoryForecast forecast;
  const JobTraits large = JobTraits::of(plan, 2);
  const std::array running{MeasuredPeak{&large, 38'000}};
  EXPECT_EQ(forecast.peak_of(JobTraits::of(plan, 3), running), std::nullopt);
  forecast.add(JobTraits::of(plan, 1), 8000);
  EXPECT_EQ(forecast.peak_of(JobTraits::of(plan, 3), running), 8000);
  EXPECT_EQ(forecast.peak_of(JobTraits::of(plan, 4), running), 38'000);
}

TEST(MemoryForecast, RemembersALargeKindThroughManySmallJobs) {
  Plan plan = grid_of({"bs=38"});
  std::vector<std::string>& values = plan.parameters.front().values;
  values.resize(300, "8");
  values.emplace_back("38");
  EXPECT_EQ(forecasts_for(plan, 0).back(), 38);
}

}  // namespace
}  // namespace gpuvane
