#include "launch/bench/bench_plan.h"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/ranges.h>

#include "base/units.h"
#include "process/shell_line.h"

namespace gpuvane {
namespace {

tl::unexpected<Error> too_many_commands() {
  return bad_input("`bench` compares at most {} commands, counting each value of a parameter", kMostBenchCommands);
}

Result<> check_bench_request(const BenchRequest& request, const Plan& grid) {
  if (std::ranges::any_of(request.commands, [](const std::string& command) { return trim(command).empty(); }))
    return bad_input("a command is empty");
  if (const auto checked = grid.check(); !checked) return checked;
  if (grid.size() > kMostBenchCommands) return too_many_commands();
  for (const auto& [option, count] :
       {std::pair("prepare", request.prepares.size()), std::pair("command-name", request.names.size())}) {
    if (count > 1 && count != request.commands.size() && count != grid.size())
      return bad_input("--{} is given {} times; give it once, or once for each command", option, count);
  }
  Plan with_hooks = grid;
  with_hooks.shell_lines.insert(with_hooks.shell_lines.end(), request.prepares.begin(), request.prepares.end());
  with_hooks.shell_lines.insert(with_hooks.shell_lines.end(), {request.setup, request.cleanup});
  if (const auto unused = with_hooks.unused_parameters(); !unused.empty())
    return bad_input("no command has {{{}}} in it, so its values would change nothing", unused.front());
  return {};
}

class BenchPlanner {
 public:
  BenchPlanner(const BenchRequest& request, const Plan& grid, const EnvironmentChanges& environment)
      : request_(request), grid_(grid), environment_(environment) {}

  Result<> add_variant(std::size_t variant, Placeholders values) {
    RunGroup group;
    std::vector<std::string> settings;
    for (const std::string_view value : grid_.values_of(variant + 1)) {
      const std::string& name = request_.parameters[settings.size()].name;
      values[name] = value;
      group.parameters.emplace_back(name, printable(value));
      settings.push_back(fmt::format("{}={}", name, printable(value)));
    }
    const std::size_t command = command_of(variant);
    const std::size_t measured = add_line(request_.commands[command], values, true);
    const auto prepare = request_.prepares.empty()
                             ? std::nullopt
                             : std::optional(add_line(pick(request_.prepares, variant), values, false));
    plan_.variants.push_back({measured, prepare});
    add_once(request_.setup, values, plan_.setups);
    add_once(request_.cleanup, values, plan_.cleanups);

    group.command = plan_.lines[measured].shown;
    group.name = printable(name_of(variant, values, fmt::to_string(fmt::join(settings, " "))));
    plan_.groups.push_back(std::move(group));

    // Such a setup would build each variant over the last, and the rounds would then compare one with itself.
    const std::string setup = show_shell_line(request_.setup, values);
    const auto run = std::pair(plan_.lines[measured].shown, prepare ? plan_.lines[*prepare].shown : "");
    if (setup_of_run_.try_emplace(run, setup).first->second == setup) return {};
    return bad_input(
        "the values of a parameter change only --setup, and every --setup runs before the first round; use the "
        "parameter in the command too, or use --prepare");
  }

  BenchPlan finish() { return std::move(plan_); }

 private:
  std::size_t command_of(std::size_t variant) const { return variant / (grid_.size() / request_.commands.size()); }

  // Of an option that is given once, once for each command, or once for each variant.
  const std::string& pick(const std::vector<std::string>& given, std::size_t variant) const {
    return given[given.size() == 1 ? 0 : given.size() == grid_.size() ? variant : command_of(variant)];
  }

  // It is empty if a letter will do. `settings` is "n=1 lr=0.1".
  std::string name_of(std::size_t variant, const Placeholders& values, const std::string& settings) const {
    const std::size_t commands = request_.commands.size();
    if (request_.names.size() > 1 || (request_.names.size() == 1 && command_of(variant) == 0)) {
      const std::string& given = pick(request_.names, variant);
      const std::string filled = fill_placeholders(given, values);
      return settings.empty() || filled != given || request_.names.size() == grid_.size() ? filled
                                                                                          : given + ' ' + settings;
    }
    return settings.empty() || commands == 1 ? settings : group_letter(command_of(variant), commands) + ' ' + settings;
  }

  std::size_t add_line(const std::string& text, const Placeholders& values, bool is_measured) {
    ShellLine line = fill_shell_line(text, values);
    CommandSpec command{request_.shell, std::move(line.environment)};
    if (command.arguments.empty()) command.arguments.push_back(grid_.shown_arguments_of(1, {}).front());
    command.arguments.insert(command.arguments.end(), {"-c", line.text});
    command.environment.insert(environment_.begin(), environment_.end());
    plan_.lines.push_back({std::move(command), printable(show_shell_line(text, values)), is_measured});
    return plan_.lines.size() - 1;
  }

  void add_once(const std::string& text, const Placeholders& values, std::vector<std::size_t>& added) {
    const std::string shown = printable(show_shell_line(text, values));
    if (!text.empty() &&
        std::ranges::none_of(added, [&](std::size_t line) { return plan_.lines[line].shown == shown; }))
      added.push_back(add_line(text, values, false));
  }

  const BenchRequest& request_;
  const Plan& grid_;
  const EnvironmentChanges& environment_;
  BenchPlan plan_;
  std::map<std::pair<std::string, std::string>, std::string> setup_of_run_;
};

}  // namespace

Result<BenchPlan> plan_bench(const BenchRequest& request, const EnvironmentChanges& environment,
                             const Placeholders& placeholders) {
  const Plan grid{.parameters = request.parameters, .shell_lines = request.commands};
  if (const auto checked = check_bench_request(request, grid); !checked) return propagate(checked);
  BenchPlanner planner(request, grid, environment);
  for (std::size_t variant = 0; variant < grid.size(); ++variant) {
    if (const auto added = planner.add_variant(variant, placeholders); !added) return propagate(added);
  }
  return planner.finish();
}

Result<std::vector<std::string>> scan_values(std::string_view first, std::string_view last, std::string_view step) {
  std::vector<double> numbers;
  for (const std::string_view text : {first, last, step}) {
    const auto quantity = parse_quantity(text);
    if (!quantity || !quantity->unit.empty()) return bad_input("'{}' is not a number", printable(text));
    numbers.push_back(quantity->number);
  }
  if (numbers[2] <= 0 || numbers[1] < numbers[0])
    return bad_input("MAX must not be below MIN, and the step must be above 0");
  // The slack keeps the last value where decimal steps do not add up exactly.
  const double steps = std::floor((numbers[1] - numbers[0]) / numbers[2] + 1e-9);
  if (steps >= kMostBenchCommands) return too_many_commands();
  std::vector<std::string> values;
  for (int i = 0; i <= steps; ++i) values.push_back(format_number(numbers[0] + i * numbers[2], 12));
  return values;
}

}  // namespace gpuvane
