#include <gmock/gmock.h>

#include "analysis/groups/group_checks.h"

namespace gpuvane {
namespace {

using RunValues = std::vector<std::optional<double>>;

RunGroups groups_of(const std::vector<RunValues>& values, bool is_paired = true) {
  // Two thirds of the error rate are given out, so a lone interval is then SciPy's usual one of 95%.
  RunGroups all{.measures = {group_measure_of(*find_measure("duration"))}, .is_paired = is_paired, .error_rate = 0.075};
  for (const RunValues& runs : values) {
    RunGroup& group = all.groups.emplace_back();
    for (const auto value : runs) group.runs.push_back({{value}});
  }
  return all;
}

GroupChange change_between(const RunValues& before, const RunValues& after, bool is_paired = true) {
  return compare_groups(groups_of({before, after}, is_paired)).changes.at(0);
}

auto is_interval(double estimate, double low, double high) {
  using testing::DoubleNear;
  return testing::Optional(
      testing::FieldsAre(DoubleNear(estimate, 1e-8), DoubleNear(low, 1e-8), DoubleNear(high, 1e-8)));
}

// The expected values of this test and the next are from SciPy 1.18: t.isf(), ttest_ind(equal_var=False, trim=0.2) and
// ttest_rel().
TEST(Groups, CriticalValuesAgreeWithSciPy) {
  for (const auto& [degrees, error_rate, t] :
       std::initializer_list<std::array<double, 3>>{{1, 0.05, 12.706204736174705},
                                                    {2, 0.00625, 12.589740561191844},
                                                    {3.7, 0.025, 3.6452778976078686},
                                                    {29, 0.001, 3.659405019466333},
                                                    {250.5, 0.05, 1.9694792720516765},
                                                    {5999, 1e-6, 4.896724733096916}}) {
    EXPECT_NEAR(student_critical_value(degrees, error_rate), t, 1e-8) << degrees;
  }
}

TEST(Groups, IntervalsAgreeWithSciPy) {
  const RunValues a{1.212, 1.198, 1.225, 1.204, 1.871, 1.219, 1.191, 1.207, 1.233, 1.201, 1.215};
  const RunValues b{1.331, 1.309, 1.352, 1.318, 1.344, 1.327, 1.296, 1.975, 1.361, 1.322, 1.340};
  EXPECT_THAT(change_between(a, b).percent, is_interval(9.7334045525, 8.9618751363, 10.5103969589));
  EXPECT_THAT(change_between(a, b).difference, is_interval(0.1178571429, 0.1081119583, 0.1276023274));

  const GroupChange unpaired = change_between(a, {b.begin(), b.begin() + 7}, false);
  EXPECT_THAT(unpaired.percent, is_interval(9.4002848278, 7.5360739861, 11.2968130298));
  EXPECT_THAT(unpaired.difference, is_interval(0.1139428571, 0.0914201315, 0.1364655828));

  // Of fewer than five nothing is trimmed.
  const GroupChange few = change_between({a.begin(), a.begin() + 4}, {b.begin(), b.begin() + 4});
  EXPECT_NEAR(few.percent->low, 8.9648322725, 1e-8);
  EXPECT_NEAR(few.percent->high, 10.4987946128, 1e-8);

  const Spread spread = compare_groups(groups_of({a})).spreads[0][0].value();
  EXPECT_EQ(spread.median, 1.212);
  EXPECT_NEAR(*spread.deviation, 0.19952261207, 1e-10);
}

TEST(Groups, VerdictsRespectTheMargin) {
  const auto verdict = [](const RunValues& after) { return change_between({100, 100, 100}, after).verdict; };
  EXPECT_EQ(verdict({110, 111, 109}), Verdict::higher);
  EXPECT_EQ(verdict({90, 91, 89}), Verdict::lower);
  EXPECT_EQ(verdict({101, 101.1, 100.9}), Verdict::same);
  EXPECT_EQ(verdict({101.8, 102, 101.6}), Verdict::undecided);
  EXPECT_EQ(verdict({110, 130, 95}), Verdict::undecided);
}

TEST(Groups, ZeroAndNegativeValuesAreJudgedToo) {
  EXPECT_EQ(change_between({0, 0, 0}, {0, 0, 0}).verdict, Verdict::same);
  EXPECT_EQ(change_between({0, 0, 0}, {5, 5, 5}).verdict, Verdict::higher);
  EXPECT_FALSE(change_between({0, 0, 0}, {5, 5, 5}).percent);
  EXPECT_THAT(change_between({-4, -4, -4}, {-5, -5, -5}).percent, is_interval(-25, -25, -25));
}

TEST(Groups, TooLittleEvidenceGetsNoVerdictAndPassesNoCheck) {
  const std::vector<Check> checks = parse_checks("duration>+500%,duration>1h", true).value();
  std::vector<RunGroups> cases{groups_of({{1, 1}, {2, 2}}),
                               groups_of({{1, 1, 1, 1, 1}, {2, 2, 2, std::nullopt, std::nullopt}}),
                               groups_of({{1, 1, 1}, {2, 2, 2}}), groups_of({{1, 1, 1}, {2, 2, 2}})};
  cases[2].groups[1].why_no_verdict = "a run failed";
  cases[3].measures[0].why_no_verdict = "the runs are too short";
  for (const RunGroups& groups : cases) {
    const GroupComparison comparison = compare_groups(groups);
    EXPECT_EQ(comparison.changes[0].verdict, Verdict::undecided);
    EXPECT_NE(comparison.changes[0].why_no_verdict, "");
    EXPECT_EQ(evaluate_group_checks(checks, comparison).unknown.size(), 2);
  }
}

TEST(Groups, AllIntervalsShareOneErrorRate) {
  RunGroups all = groups_of({{1, 1, 1}, {1, 1, 1}, {1, 1, 1}});
  for (const char* name : {"x", "y", "in no run"}) all.measures.push_back(group_measure_of_metric(name));
  for (RunGroup& group : all.groups) {
    for (GroupRun& run : group.runs) run.values = {1, 1, 1, std::nullopt};
  }
  std::vector<double> rates;
  for (const GroupChange& change : compare_groups(all).changes) rates.push_back(change.error_rate);
  EXPECT_THAT(rates, testing::Pointwise(testing::DoubleEq(), {0.0125, 0.00625, 0.00625, 0.0125, 0.00625, 0.00625}));
}

}  // namespace
}  // namespace gpuvane
