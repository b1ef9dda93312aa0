#pragma once

// Options have three sources: flags, the user's config.toml, and /etc/gpuvane.toml, in that order of precedence. A
// table of a file is named after a command, and each of its keys is one of that command's long options. Values stay
// text until the command converts them with an OptionReader, so that a file accepts exactly what the flag does.

#include <functional>
#include <span>

#include "options/options.h"
#include "options/toml_file.h"

namespace gpuvane {

// Fills in those of `options` that `arguments` lack, from the configuration files. Within a file, the first of `tables`
// that has the option wins. "limits" and "gates" are two names for one table, and asking for either reads both. If
// `all_tables` is given, a key in any other table gets a warning.
Result<> apply_configuration(std::initializer_list<std::string_view> tables, std::span<const Option> options,
                             Arguments& arguments, const std::function<void(std::string_view)>& warn,
                             std::span<const std::string_view> all_tables = {});

// Names an entry for a message, as in "config.toml: monitor.interval".
std::string origin_of(const TomlEntry& entry, const std::string& path);

// Converts an entry to the text that its flag would have had. A list is joined with commas.
Result<Arguments::Setting> setting_from(const TomlEntry& entry, const std::string& path, const Option& option);

}  // namespace gpuvane
