#include "launch/sweep/plan/widening.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include <fmt/ranges.h>

#include "base/text.h"
#include "process/shell_quote.h"

namespace gpuvane {
namespace {

// One dimension of a grid: its shell lines, or the values of a parameter. It tells for each item whether another
// grid has it too.
using AxisOverlap = std::vector<bool>;

AxisOverlap overlap_of(const std::vector<std::string>& items, const std::vector<std::string>& others) {
  std::unordered_map<std::string_view, long> unmatched;
  for (const std::string& item : others) ++unmatched[item];
  AxisOverlap overlap;
  for (const std::string& item : items) {
    const auto found = unmatched.find(item);
    overlap.push_back(found != unmatched.end() && found->second-- > 0);
  }
  return overlap;
}

// The shell lines and parameters of a Plan or a PlanAddition.
struct GridView {
  const std::vector<std::string>& shell_lines;
  const std::vector<Parameter>& parameters;

  std::size_t size() const {
    std::size_t count = std::max<std::size_t>(shell_lines.size(), 1);
    for (const Parameter& parameter : parameters) count *= parameter.values.size();
    return count;
  }
};

GridView grid_of(const auto& owner) { return {owner.shell_lines, owner.parameters}; }

// Marks the combinations of `grid` that `other` has too.
void mark_shared(GridView grid, GridView other, std::vector<bool>& is_shared) {
  std::vector<AxisOverlap> axes;
  if (!grid.shell_lines.empty()) axes.push_back(overlap_of(grid.shell_lines, other.shell_lines));
  for (const Parameter& parameter : grid.parameters) {
    const auto same = std::ranges::find(other.parameters, parameter.name, &Parameter::name);
    axes.push_back(overlap_of(parameter.values, same->values));
  }
  std::vector<std::uint32_t> shared{0};
  for (const AxisOverlap& axis : axes) {
    if (axis.size() == 1 && axis.front()) continue;
    for (const std::uint32_t outer : std::exchange(shared, {})) {
      for (std::size_t i = 0; i < axis.size(); ++i) {
        if (axis[i]) shared.push_back(static_cast<std::uint32_t>(outer * axis.size() + i));
      }
    }
  }
  for (const std::uint32_t position : shared) is_shared[position] = true;
}

auto find_parameter(const Plan& plan, const std::string& name) {
  return std::ranges::find(plan.parameters, name, &Parameter::name);
}

bool has_same_parameters(const Plan& plan, const Plan& given) {
  const auto is_named = [&](const Parameter& each) {
    return find_parameter(given, each.name) != given.parameters.end();
  };
  return plan.parameters.size() == given.parameters.size() && std::ranges::all_of(plan.parameters, is_named);
}

bool shares_a_line(const Plan& plan, const Plan& given) {
  const std::unordered_set<std::string_view> lines(given.shell_lines.begin(), given.shell_lines.end());
  const auto has_one = [&](const auto& grid) {
    return std::ranges::any_of(grid.shell_lines, [&](const std::string& line) { return lines.contains(line); });
  };
  return has_one(plan) || std::ranges::any_of(plan.additions, has_one);
}

}  // namespace

bool is_same_sweep(const Plan& plan, const Plan& given) {
  return has_same_parameters(plan, given) && plan.command == given.command &&
         (!plan.command.empty() || shares_a_line(plan, given));
}

std::string describe_difference(const Plan& plan, const Plan& given) {
  if (has_same_parameters(plan, given))
    return plan.command.empty() ? "other lines"
                                : fmt::format("the command `{}`", printable(quote_command(plan.command)));
  std::vector<std::string> options;
  options.reserve(plan.parameters.size());
  for (const Parameter& parameter : plan.parameters) options.push_back("-p " + printable(parameter.name));
  return options.empty() ? "no parameters" : fmt::to_string(fmt::join(options, " "));
}

Result<PlanAddition> find_addition(const Plan& plan, const Plan& given) {
  PlanAddition addition{.shell_lines = given.shell_lines, .first_job = plan.size() + 1};
  for (const Parameter& parameter : plan.parameters)
    addition.parameters.push_back(*find_parameter(given, parameter.name));
  std::vector<bool> is_known(grid_of(addition).size());
  mark_shared(grid_of(addition), grid_of(plan), is_known);
  for (const PlanAddition& earlier : plan.additions) mark_shared(grid_of(addition), grid_of(earlier), is_known);
  for (std::uint32_t position = 0; position < is_known.size(); ++position) {
    if (!is_known[position]) addition.positions.push_back(position);
  }
  if (plan.size() + addition.positions.size() > kMaxJobs) return too_many_jobs();
  return addition;
}

std::vector<bool> find_given_jobs(const Plan& plan, const Plan& given) {
  std::vector<bool> is_given(grid_of(plan).size());
  mark_shared(grid_of(plan), grid_of(given), is_given);
  for (const PlanAddition& addition : plan.additions) {
    std::vector<bool> is_shared(grid_of(addition).size());
    mark_shared(grid_of(addition), grid_of(given), is_shared);
    for (const std::uint32_t position : addition.positions) is_given.push_back(is_shared[position]);
  }
  return is_given;
}

}  // namespace gpuvane
