#pragma once

#include <functional>
#include <span>

#include "options/options.h"
#include "options/toml_file.h"

namespace gpuvane {

// Gives each of `options` that `arguments` lack its value from the user's config.toml, or else /etc/gpuvane.toml.
// Within a file, the first of `tables` that has it counts. If `all_tables` are given, any other gets a warning.
Result<> apply_configuration(std::initializer_list<std::string_view> tables, std::span<const Option> options,
                             Arguments& arguments, const std::function<void(std::string_view)>& warn,
                             std::span<const std::string_view> all_tables = {});

// "config.toml: monitor.interval"
std::string origin_of(const TomlEntry& entry, const std::string& path);

Result<Arguments::Setting> setting_from(const TomlEntry& entry, const std::string& path, const Option& option);

}  // namespace gpuvane
