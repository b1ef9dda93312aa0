#include "launch/sweep/setup/input.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "base/file_creation.h"
#include "launch/sweep/journal/catalog.h"
#include "launch/sweep/plan/placeholder_check.h"
#include "launch/sweep/setup/job_file.h"
#include "options/config.h"

namespace gpuvane {
namespace {

constexpr std::size_t kMostParameters = 1000;

// A parameter whose ranges are not expanded yet, so that a sweep past the limit is refused before it takes memory.
struct TypedParameter {
  std::string name;
  std::string origin;
  std::optional<std::string> text;  // as after "NAME="
  std::vector<std::string> listed;  // its values, if it has no text
};

// The jobs as the arguments give them. The plan has no parameters yet.
struct PlanDraft {
  Plan plan;
  std::vector<TypedParameter> parameters;
};

Result<> add_shell_lines(const std::string& path, Plan& plan) {
  auto lines = read_shell_lines(path);
  if (!lines) return propagate(lines);
  plan.shell_lines = std::move(*lines);
  return {};
}

Result<> add_toml_parameter(const TomlEntry& entry, const std::string& origin, PlanDraft& draft) {
  if (entry.kind == TomlEntry::Kind::other)
    return bad_input("{} must be a list of numbers or texts, or a text such as \"0..4\"", origin);
  const bool is_text = entry.kind == TomlEntry::Kind::text;
  draft.parameters.push_back(
      {entry.key, origin, is_text ? std::optional(entry.items.front()) : std::nullopt, entry.items});
  return {};
}

bool names_toml_file(std::string_view path) { return lower_case(path).ends_with(".toml"); }

// [options] takes any flag that does not name the jobs. As in the configuration, the limits may also stand under
// [limits], or its other name, [gates].
bool may_stand_in_table(const TomlEntry& entry) {
  if (entry.table == "options") return entry.key != "file" && entry.key != "param";
  return (entry.table == "limits" || entry.table == "gates") &&
         std::ranges::count(with_limit_options({kNoMaskOption}), entry.key, &Option::name) > 0;
}

Result<> add_toml_entry(const TomlEntry& entry, const std::string& path, std::span<const Option> options,
                        PlanDraft& draft, Arguments& arguments) {
  Plan& plan = draft.plan;
  const std::string origin = origin_of(entry, path);
  if (entry.table == "params") return add_toml_parameter(entry, origin, draft);
  if (entry.table.empty() && entry.key == "command") {
    if (!plan.command.empty()) return bad_input("{} is given after `--` as well", origin);
    if (entry.kind != TomlEntry::Kind::list && entry.kind != TomlEntry::Kind::text)
      return bad_input("{} must be a list of arguments, or a line for the shell", origin);
    (entry.kind == TomlEntry::Kind::list ? plan.command : plan.shell_lines) = entry.items;
    return {};
  }
  const auto option = std::ranges::find(options, entry.key, &Option::name);
  if (option == options.end() || !may_stand_in_table(entry)) {
    return bad_input(
        "{} is not known; a sweep's file has `command`, [params], and [options] or [limits] named as the flags are",
        origin);
  }
  return setting_from(entry, path, *option).map([&](const Arguments::Setting& setting) {
    arguments.suggest(entry.key, setting);
  });
}

Result<> add_toml_file(const std::string& path, std::span<const Option> options, PlanDraft& draft,
                       Arguments& arguments) {
  const auto entries = read_toml_file(path);
  if (!entries) return propagate(entries);
  for (const TomlEntry& entry : *entries) {
    if (const auto added = add_toml_entry(entry, path, options, draft, arguments); !added) return added;
  }
  if (draft.plan.command.empty() && draft.plan.shell_lines.empty())
    return bad_input("{} has no `command`", printable(path));
  return {};
}

// A flag replaces the file's values for its parameter.
Result<> add_parameters(const Arguments::Setting& given, std::vector<TypedParameter>& parameters) {
  const auto from_file = std::ssize(parameters);
  for (const std::string& text : given.values) {
    const auto parts = split_parameter(text);
    if (!parts) return bad_input("{}: {}", given.origin, parts.error().message);
    TypedParameter parameter{std::string(parts->first), given.origin, std::string(parts->second)};
    const auto same =
        std::ranges::find(parameters.begin(), parameters.begin() + from_file, parameter.name, &TypedParameter::name);
    if (same - parameters.begin() < from_file) {
      *same = std::move(parameter);
    } else {
      parameters.push_back(std::move(parameter));
    }
  }
  return {};
}

Result<> expand_parameters(PlanDraft& draft) {
  if (draft.parameters.size() > kMostParameters) return bad_input("the sweep is past the limit of 1,000 parameters");
  std::size_t jobs = std::max<std::size_t>(draft.plan.shell_lines.size(), 1);
  for (const TypedParameter& parameter : draft.parameters) {
    const auto count = parameter.text ? count_values(*parameter.text) : parameter.listed.size();
    if (!count) return bad_input("{}: {}", parameter.origin, count.error().message);
    jobs *= std::max<std::size_t>(*count, 1);
    if (jobs > kMaxJobs) return too_many_jobs();
  }
  for (TypedParameter& parameter : draft.parameters) {
    auto values = parameter.text ? parse_values(*parameter.text) : std::move(parameter.listed);
    if (!values) return propagate(values);
    draft.plan.parameters.push_back({parameter.name, std::move(*values)});
  }
  return {};
}

// Gives nothing if the arguments describe no jobs, as when they resume a --dir.
Result<std::optional<Plan>> read_plan(Arguments& arguments, std::span<const Option> options,
                                      const std::function<void(std::string_view)>& warn) {
  auto path = arguments.text("file");
  if (!arguments.operands.empty()) {
    if (path || !names_toml_file(arguments.operands.front())) {
      return bad_input("`sweep` does not take '{}'. A command goes after `--`, and a file of commands after --file",
                       printable(arguments.operands.front()));
    }
    path = arguments.operands.front();
  }
  PlanDraft draft{{.command = arguments.command}};
  Plan& plan = draft.plan;
  Result<> read;
  if (path)
    read = names_toml_file(*path) ? add_toml_file(*path, options, draft, arguments) : add_shell_lines(*path, plan);
  const auto given = arguments.settings.find("param");
  if (read && given != arguments.settings.end()) read = add_parameters(given->second, draft.parameters);
  if (read) read = expand_parameters(draft);
  if (!read) return propagate(read);

  if (plan == Plan() && arguments.text("dir")) return std::nullopt;
  if (const auto checked = plan.check(); !checked) return propagate(checked);
  if (const auto checked = check_placeholders(plan, warn); !checked) return propagate(checked);
  return std::move(plan);
}

// Adds the options of the sweep's last launch to `arguments`, where flags take precedence.
Result<SweepSetup> recall_with(Arguments& arguments, const std::string& directory,
                               const std::function<void(std::string_view)>& warn, const LaunchContext& context) {
  const auto folder = SweepFolder::open(directory, Journal::Access::read, context);
  if (!folder) return propagate(folder);
  const Launch& launch = folder->state().last_launch();
  for (const auto& [name, value] : launch.options) {
    Arguments::Setting setting{value, printable(fmt::format("the sweep's --{}", name))};
    if (!value.empty()) {
      for (const std::string_view item : split(value, '\n')) setting.values.emplace_back(item);
    }
    // The journal has the configuration's options too, and there this one is no mistake without --slurm.
    setting.is_default = name == kSbatchOption.name;
    arguments.suggest(name, std::move(setting));
  }
  if (!launch.directory.empty() && chdir(launch.directory.c_str()) != 0) {
    const std::string why = errno_text(errno);
    return failure("cannot enter {}, where the sweep's jobs run: {}", printable(launch.directory), why);
  }
  return read_sweep_settings(arguments, warn, context).map([&](SweepSettings settings) {
    return SweepSetup{directory, folder->state().plan(), std::move(settings), /*is_recalled=*/true};
  });
}

}  // namespace

Result<SweepSetup> read_sweep(Arguments& arguments, std::span<const Option> options,
                              const std::function<void(std::string_view)>& warn, const LaunchContext& context) {
  auto plan = read_plan(arguments, options, warn);
  if (!plan) return propagate(plan);
  std::error_code error;
  const auto chosen = arguments.text("dir");
  if (chosen == "") return bad_input("--dir names no directory");
  const auto directory =
      chosen ? Result<std::string>(*chosen)
             : default_entry(**plan, std::filesystem::current_path(error)).map(&CatalogEntry::directory);
  if (!directory) return propagate(directory);
  if (const auto checked = check_links_to_directory(*directory); !checked) return propagate(checked);
  const std::string absolute = absolute_directory(*directory);
  if (!*plan) return recall_with(arguments, absolute, warn, context);
  return read_sweep_settings(arguments, warn, context).map([&](SweepSettings settings) {
    return SweepSetup{absolute, std::move(**plan), std::move(settings)};
  });
}

Result<SweepSetup> recall_sweep(const std::string& directory, const std::function<void(std::string_view)>& warn,
                                const LaunchContext& context) {
  Arguments stored;
  return recall_with(stored, directory, warn, context);
}

}  // namespace gpuvane
