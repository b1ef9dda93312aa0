#include "cli/launch/sweep_input.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "cli/console.h"
#include "cli/output.h"
#include "options/config.h"

namespace gpuvane {
namespace {

constexpr std::size_t kLargestJobFile = std::size_t{1} << 30;

// Unlike read_file(), this takes pipes too.
Result<std::string> read_job_file(const std::string& path) {
  const auto file = path == "-" ? Result<Fd>() : open_file(path, O_RDONLY);
  if (!file) return propagate(file);
  std::string text;
  std::array<char, 65'536> buffer;
  for (;;) {
    const auto count = read_some(*file ? file->get() : STDIN_FILENO, buffer);
    if (!count) return bad_input("cannot read {}: {}", printable(path), errno_text(count.error()));
    const std::string_view piece(buffer.data(), *count);
    text += piece;
    // A NUL is refused anyway, and /dev/zero has no end.
    if (piece.empty() || piece.find('\0') != std::string_view::npos) return text;
    if (text.size() > kLargestJobFile) return bad_input("{} is past the limit of 1 GiB", printable(path));
  }
}

Result<> add_shell_lines(const std::string& path, Plan& plan) {
  const auto text = read_job_file(path);
  if (!text) return propagate(text);
  auto lines = parse_shell_lines(*text);
  if (!lines) return bad_input("{}: {}", path == "-" ? "stdin" : printable(path), lines.error().message);
  plan.shell_lines = std::move(*lines);
  return {};
}

Result<> add_toml_parameter(const TomlEntry& entry, const std::string& origin, Plan& plan) {
  if (entry.kind == TomlEntry::Kind::other)
    return bad_input("{} must be a list of numbers or texts, or a text such as \"0..4\"", origin);
  auto values = entry.kind == TomlEntry::Kind::text ? parse_values(entry.items.front()) : entry.items;
  if (!values) return bad_input("{}: {}", origin, values.error().message);
  plan.parameters.push_back({entry.key, std::move(*values)});
  return {};
}

Result<> add_toml_entry(const TomlEntry& entry, const std::string& path, const std::vector<Option>& options, Plan& plan,
                        Arguments& arguments) {
  const std::string origin = origin_of(entry, path);
  if (entry.table == "params") return add_toml_parameter(entry, origin, plan);
  if (entry.table.empty() && entry.key == "command") {
    if (!plan.command.empty()) return bad_input("{} is given after `--` as well", origin);
    if (entry.kind != TomlEntry::Kind::list && entry.kind != TomlEntry::Kind::text)
      return bad_input("{} must be a list of arguments, or a line for the shell", origin);
    (entry.kind == TomlEntry::Kind::list ? plan.command : plan.shell_lines) = entry.items;
    return {};
  }
  const auto option = std::ranges::find(options, entry.key, &Option::name);
  if (entry.table != "options" || option == options.end() || entry.key == "file" || entry.key == "param") {
    return bad_input("{} is not known; a sweep's file has `command`, [params], and [options] named as the flags are",
                     origin);
  }
  return setting_from(entry, path, *option).map([&](const Arguments::Setting& setting) {
    arguments.suggest(entry.key, setting);
  });
}

Result<> add_toml_file(const std::string& path, const std::vector<Option>& options, Plan& plan, Arguments& arguments) {
  const auto entries = read_toml_file(path);
  if (!entries) return propagate(entries);
  for (const TomlEntry& entry : *entries) {
    if (const auto added = add_toml_entry(entry, path, options, plan, arguments); !added) return added;
  }
  if (plan.command.empty() && plan.shell_lines.empty()) return bad_input("{} has no `command`", printable(path));
  return {};
}

// A flag replaces the file's values for its parameter.
Result<> add_parameters(const Arguments::Setting& given, Plan& plan) {
  const auto from_file = std::ssize(plan.parameters);
  for (const std::string& text : given.values) {
    auto parameter = parse_parameter(text);
    if (!parameter) return bad_input("{}: {}", given.origin, parameter.error().message);
    const auto same = std::ranges::find(plan.parameters, parameter->name, &Parameter::name);
    if (same - plan.parameters.begin() < from_file) {
      *same = std::move(*parameter);
    } else {
      plan.parameters.push_back(std::move(*parameter));
    }
  }
  return {};
}

}  // namespace

Result<std::optional<Plan>> read_plan(Arguments& arguments, const std::vector<Option>& options) {
  auto path = arguments.text("file");
  if (!arguments.operands.empty()) {
    if (path || extension_of(arguments.operands.front()) != "toml") {
      return bad_input("`sweep` does not take '{}'. A command goes after `--`, and a file of commands after --file",
                       printable(arguments.operands.front()));
    }
    path = arguments.operands.front();
  }
  Plan plan{.command = arguments.command};
  Result<> read;
  if (path)
    read = extension_of(path) == "toml" ? add_toml_file(*path, options, plan, arguments) : add_shell_lines(*path, plan);
  const auto given = arguments.settings.find("param");
  if (read && given != arguments.settings.end()) read = add_parameters(given->second, plan);
  if (!read) return propagate(read);

  if (plan == Plan() && arguments.text("dir")) return std::nullopt;
  if (const auto checked = plan.check(); !checked) return propagate(checked);
  for (const std::string& name : plan.unused_parameters())
    warn(fmt::format("the command has no {{{}}}, so that parameter only repeats it", name));
  return plan;
}

}  // namespace gpuvane
