#include "backends/driver_budget.h"

#include <array>
#include <functional>

#include <gtest/gtest.h>

#include "backends/nvml/list_schedule.h"

namespace gpuvane {
namespace {

constexpr int kCards = 8;
constexpr int kSeconds = 1000;
constexpr Duration kListCost = 5ms;

// Samples eight cards once a second, and counts the lists of each.
std::array<int, kCards> count_lists(const std::function<double(int second, int card)>& used_mib,
                                    bool has_ending_processes = false) {
  const auto budget = std::make_shared<DriverBudget>(0.01);
  std::vector schedules(kCards, nvml::ListSchedule(budget));
  std::array<int, kCards> lists{};
  for (int second = 0; second < kSeconds; ++second) {
    for (int card = 0; card < kCards; ++card) {
      schedules[card].observe(used_mib(second, card));
      if (has_ending_processes) schedules[card].note_ended_process();
      if (!schedules[card].take_turn(Listing::budgeted, SteadyTime(1h + second * 1s))) continue;
      budget->measure(kListCost);
      ++lists[card];
    }
  }
  return lists;
}

TEST(ListSchedule, ListsSteadyCardsEveryTwentySeconds) {
  for (const int lists : count_lists([](int, int) { return 9000; })) EXPECT_NEAR(lists, kSeconds / 20.0, 2);
}

// A hundredth of 1000 s is 2000 lists of 5 ms.
TEST(ListSchedule, SharesTheBudgetEvenlyAmongChangingCards) {
  for (const int lists : count_lists([](int second, int) { return 9000 + 20'000 * (second % 2); }))
    EXPECT_NEAR(lists, 2000.0 / kCards, 15);
}

TEST(ListSchedule, NewJobsOnEveryCardDoNotBreakTheBudgetOrStarveACard) {
  int total = 0;
  for (const int lists : count_lists([](int, int) { return 9000; }, true)) {
    EXPECT_GT(lists, kSeconds / 20);
    total += lists;
  }
  EXPECT_LE(total, 2050);
}

}  // namespace
}  // namespace gpuvane
