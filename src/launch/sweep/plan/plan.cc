#include "launch/sweep/plan/plan.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "launch/sweep/keeper/port.h"
#include "process/shell_line.h"
#include "process/shell_quote.h"

namespace gpuvane {
namespace {

// The kernel's limit on one argument.
constexpr std::size_t kLongestShellLine = 128 * 1024 - 1;

Result<> check_parameter(const Parameter& parameter) {
  const std::string& name = parameter.name;
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.'; };
  if (name.empty() || !std::ranges::all_of(name, is_plain)) {
    return bad_input("'{}' cannot name a parameter; use letters, digits, '_', '-' and '.'", printable(name));
  }
  if (name == "gpu" || name == "device" || name == "job")
    return bad_input("{{{}}} is gpuvane's own; give the parameter another name", name);
  if (parameter.values.empty()) return bad_input("the parameter {} has no values", name);
  const auto has_nul = [](const std::string& value) { return value.find('\0') != std::string::npos; };
  if (std::ranges::any_of(parameter.values, has_nul))
    return bad_input("a value of {} holds a NUL, which no argument can", name);
  return {};
}

std::size_t combinations(const std::vector<Parameter>& parameters) {
  std::size_t count = 1;
  for (const Parameter& parameter : parameters) count = std::min(count * parameter.values.size(), kMaxJobs + 1);
  return count;
}

const char* shell_path() {
  static const char* const path = access("/bin/bash", X_OK) == 0 ? "/bin/bash" : "/bin/sh";
  return path;
}

// Where a job stands: in the plan's own grid or in an addition's, and at which of that grid's combinations.
struct GridPosition {
  const std::vector<Parameter>& parameters;
  const std::vector<std::string>& shell_lines;
  std::size_t index;
};

GridPosition position_of(const Plan& plan, JobNumber job) {
  const auto addition = std::ranges::upper_bound(plan.additions, job, {}, &PlanAddition::first_job);
  if (addition == plan.additions.begin()) return {plan.parameters, plan.shell_lines, job - 1};
  const PlanAddition& own = *std::prev(addition);
  return {own.parameters, own.shell_lines, own.positions[job - own.first_job]};
}

// The mark cannot pass through the keeper's environment, so the line itself sets the variable that would hold it.
void move_port_into_line(ShellLine& line) {
  const auto variable =
      std::ranges::find_if(line.environment, [](const auto& each) { return each.second == kPortMark; });
  if (variable == line.environment.end()) return;
  line.text = fmt::format("{}={}; {}", variable->first, kPortMark, line.text);
  line.environment.erase(variable);
}

Placeholders with_values_of(const Plan& plan, JobNumber job, Placeholders placeholders) {
  placeholders["job"] = std::to_string(job);
  const auto values = plan.values_of(job);
  for (std::size_t i = 0; i < values.size(); ++i) placeholders[plan.parameters[i].name] = values[i];
  return placeholders;
}

}  // namespace

Result<std::pair<std::string_view, std::string_view>> split_parameter(std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos || equals + 1 == text.size()) {
    return bad_input("'{}' is not a name with values, as in lr=1e-3,1e-4 or seed=0..4", printable(text));
  }
  return std::pair(text.substr(0, equals), text.substr(equals + 1));
}

Result<Parameter> parse_parameter(std::string_view text) {
  const auto parts = split_parameter(text);
  if (!parts) return propagate(parts);
  return parse_values(parts->second).map([&](std::vector<std::string> values) {
    return Parameter{std::string(parts->first), std::move(values)};
  });
}

Result<std::vector<std::string>> parse_shell_lines(std::string_view text) {
  std::vector<std::string> lines;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::size_t length = std::min(text.find('\n'), text.size());
    const std::string_view line = trim(text.substr(0, length));
    text.remove_prefix(std::min(length + 1, text.size()));
    if (line.empty() || line.starts_with('#')) continue;
    if (line.size() > kLongestShellLine) return bad_input("line {} is past the system's limit of 128 KiB", number);
    if ((line.size() - 1 - line.find_last_not_of('\\')) % 2 == 1) {
      return bad_input("line {} ends in a backslash, but each line is a job of its own; join them", number);
    }
    if (line.ends_with('&') && !line.ends_with("\\&")) {
      return bad_input(
          "line {} ends in '&', so its job would seem to end at once; drop it, as jobs run side by side anyway",
          number);
    }
    if (lines.size() == kMaxJobs) return too_many_jobs();
    lines.emplace_back(line);
  }
  if (lines.empty()) return bad_input("it holds no command");
  return lines;
}

Result<> Plan::check() const {
  if (command.empty() == shell_lines.empty()) return bad_input("a sweep needs either a command after `--` or --file");
  for (const Parameter& parameter : parameters) {
    if (const auto checked = check_parameter(parameter); !checked) return checked;
    if (std::ranges::count(parameters, parameter.name, &Parameter::name) > 1)
      return bad_input("the parameter {} is given twice", parameter.name);
  }
  if (size() > kMaxJobs) return too_many_jobs();
  return {};
}

std::size_t Plan::size() const {
  if (!additions.empty()) return additions.back().first_job - 1 + additions.back().positions.size();
  return combinations(parameters) * std::max<std::size_t>(shell_lines.size(), 1);
}

std::vector<std::string_view> Plan::values_of(JobNumber job) const {
  std::vector<std::string_view> values(parameters.size());
  const GridPosition position = position_of(*this, job);
  std::size_t rest = position.index;
  for (std::size_t i = values.size(); i-- > 0;) {
    const std::vector<std::string>& choices = position.parameters[i].values;
    values[i] = choices[rest % choices.size()];
    rest /= choices.size();
  }
  return values;
}

std::string_view Plan::shell_line_of(JobNumber job) const {
  if (shell_lines.empty()) return {};
  const GridPosition position = position_of(*this, job);
  return position.shell_lines[position.index / combinations(position.parameters)];
}

CommandSpec Plan::command_of(JobNumber job, Placeholders extra) const {
  CommandSpec filled;
  extra["port"] = kPortMark;
  if (shell_lines.empty()) {
    filled.arguments = shown_arguments_of(job, std::move(extra));
  } else {
    ShellLine line = fill_shell_line(shell_line_of(job), with_values_of(*this, job, std::move(extra)));
    move_port_into_line(line);
    filled = {{shell_path(), "-c", std::move(line.text)}, std::move(line.environment)};
  }
  filled.environment["GPUVANE_JOB"] = std::to_string(job);
  return filled;
}

std::vector<std::string> Plan::shown_arguments_of(JobNumber job, Placeholders extra) const {
  const Placeholders values = with_values_of(*this, job, std::move(extra));
  if (!shell_lines.empty()) return {shell_path(), "-c", show_shell_line(shell_line_of(job), values)};
  std::vector<std::string> arguments;
  arguments.reserve(command.size());
  for (const std::string& word : command) arguments.push_back(fill_placeholders(word, values));
  return arguments;
}

std::string Plan::line_of(JobNumber job) const {
  const auto arguments = shown_arguments_of(job, {});
  return shell_lines.empty() ? quote_command(arguments) : arguments.back();
}

std::vector<std::string> Plan::unused_parameters() const {
  std::vector<std::string> unused;
  for (const Parameter& parameter : parameters) {
    const auto uses_it = [&](const std::string& text) {
      return fill_placeholders(text, {{parameter.name, ""}}) != text;
    };
    if (std::ranges::none_of(command, uses_it) && std::ranges::none_of(shell_lines, uses_it))
      unused.push_back(parameter.name);
  }
  return unused;
}

}  // namespace gpuvane
