#include "options/config.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/file.h"

namespace gpuvane {
namespace {

// The table of limits on starting a job has two names, and a file may use either or both. The first one wins.
constexpr std::array<std::string_view, 2> kLimitsTableNames{"limits", "gates"};

// Gives `tables` in their order, with both names of the table of limits in place of either.
std::vector<std::string_view> with_other_names(std::span<const std::string_view> tables) {
  std::vector<std::string_view> names;
  for (const std::string_view table : tables) {
    if (std::ranges::count(kLimitsTableNames, table) > 0) {
      names.insert(names.end(), kLimitsTableNames.begin(), kLimitsTableNames.end());
    } else {
      names.push_back(table);
    }
  }
  return names;
}

std::vector<std::string> configuration_paths() {
  std::vector<std::string> paths;
  if (const auto home = xdg_home("XDG_CONFIG_HOME", ".config")) paths.push_back(*home + "/gpuvane/config.toml");
  paths.emplace_back("/etc/gpuvane.toml");
  return paths;
}

Result<> apply_table(const std::vector<TomlEntry>& entries, const std::string& path, std::string_view table,
                     std::span<const Option> options, Arguments& arguments,
                     const std::function<void(std::string_view)>& warn) {
  for (const TomlEntry& entry : entries) {
    if (entry.table != table || table.empty()) continue;
    const auto option = std::ranges::find(options, entry.key, &Option::name);
    // This is no error, because a newer gpuvane that knows the option may share the file.
    if (option == options.end()) {
      warn(origin_of(entry, path) + " is not an option, and is ignored");
      continue;
    }
    auto setting = setting_from(entry, path, *option);
    if (!setting) return propagate(setting);
    setting->is_default = true;
    arguments.settings.try_emplace(entry.key, std::move(*setting));
  }
  return {};
}

}  // namespace

std::string origin_of(const TomlEntry& entry, const std::string& path) {
  return printable(fmt::format("{}: {}{}{}", path, entry.table, entry.table.empty() ? "" : ".", entry.key));
}

Result<Arguments::Setting> setting_from(const TomlEntry& entry, const std::string& path, const Option& option) {
  const std::string origin = origin_of(entry, path);
  if (option.value.empty() && entry.kind != TomlEntry::Kind::boolean)
    return bad_input("{} must be true or false", origin);
  if (entry.kind == TomlEntry::Kind::other) return bad_input("{} must be text, a number or a list", origin);
  return Arguments::Setting{fmt::to_string(fmt::join(entry.items, ",")), origin, entry.items};
}

Result<> apply_configuration(std::initializer_list<std::string_view> tables, std::span<const Option> options,
                             Arguments& arguments, const std::function<void(std::string_view)>& warn,
                             std::span<const std::string_view> all_tables) {
  const std::vector<std::string_view> wanted = with_other_names({tables.begin(), tables.size()});
  const std::vector<std::string_view> known = with_other_names(all_tables);
  for (const std::string& path : configuration_paths()) {
    if (access(path.c_str(), F_OK) != 0) continue;
    const auto entries = read_toml_file(path);
    if (!entries) return propagate(entries);
    for (const TomlEntry& entry : *entries) {
      if (entry.table.empty() || (!known.empty() && std::ranges::count(known, entry.table) == 0))
        warn(origin_of(entry, path) + " is ignored: it must stand under a command, such as [monitor]");
    }
    for (const std::string_view table : wanted) {
      if (const auto applied = apply_table(*entries, path, table, options, arguments, warn); !applied) return applied;
    }
  }
  return {};
}

}  // namespace gpuvane
