#include "cli/command_line.h"

#include <algorithm>
#include <utility>

#include "cli/console.h"
#include "cli/option_words.h"
#include "cli/usage/help.h"
#include "cli/usage/suggestion.h"
#include "cli/usage/version.h"

namespace gpuvane {
namespace {

tl::unexpected<Error> refuse_word(const Command& command, std::string_view word, std::string_view hint) {
  return bad_input("`{0}` does not take '{1}'.{2} See `gpuvane {0} --help`", command.name, printable(word), hint);
}

tl::unexpected<Error> refuse_extra(const Command& command, std::string_view word, std::span<const Command> commands) {
  if (word.starts_with('-')) return refuse_word(command, word, suggest_option(word, command, commands));
  return refuse_word(command, word, command.wraps_a_command ? " A command to run goes after `--`." : "");
}

// Refuses a long option that has only one dash. getopt_long() would read -gpus as -g with the value "pus".
Result<> refuse_single_dashes(const Command& command, std::span<const std::string> words) {
  bool is_value = false;
  for (const std::string_view word : words) {
    if (word == "--") break;
    if (std::exchange(is_value, false) || !word.starts_with('-')) continue;
    const std::string_view name = word.substr(1, word.find('=') - 1);
    if (name == "help" || command.find_option(name) != nullptr)
      return refuse_word(command, word, fmt::format(" Did you mean --{}?", name));
    is_value = command.option_awaiting_value(word) != nullptr;
  }
  return {};
}

Result<> collect_settings(const OptionWords& sorted, const Command& command, Arguments& arguments) {
  for (const Option& option : command.options) {
    const auto found = sorted.values.find(option.name);
    if (found == sorted.values.end()) continue;
    const std::vector<std::string>& given = found->second;
    const std::string spelled = fmt::format("--{}", option.name);
    std::string value = option.repeats ? fmt::to_string(fmt::join(given, ",")) : given.back();
    if (option.value.empty()) {
      const auto is_on = parse_switch(value);
      if (!is_on) return bad_input("{}: {}", spelled, is_on.error().message);
      value = fmt::to_string(*is_on);
    }
    arguments.settings[std::string(option.name)] = {value, spelled, given};
  }
  return {};
}

Result<Invocation> parse_options(const Command& command, std::vector<std::string> words,
                                 std::span<const Command> commands) {
  if (command.respell != nullptr) command.respell(words);
  Invocation invocation{.command = &command};
  Arguments& arguments = invocation.arguments;
  if (const auto dashes = std::ranges::find(words, "--"); command.wraps_a_command && dashes != words.end()) {
    arguments.command.assign(dashes + 1, words.end());
    words.erase(dashes, words.end());
    if (arguments.command.empty()) return bad_input("a command to run must follow `--`");
  }

  if (const auto checked = refuse_single_dashes(command, words); !checked) return propagate(checked);

  OptionWords sorted = sort_option_words(command, std::move(words));
  if (sorted.lacks_value != nullptr) {
    return bad_input("--{} needs a value: {}. See `gpuvane {} --help`", sorted.lacks_value->name,
                     sorted.lacks_value->value, command.name);
  }
  if (sorted.asks_for_help) return Invocation{.reply = format_help(command, output_width())};
  if (!sorted.refused.empty()) return refuse_extra(command, sorted.refused.front(), commands);
  arguments.operands = std::move(sorted.operands);
  if (std::ssize(arguments.operands) < command.operands.least) {
    const std::string needed = command.operands.least == 1 ? fmt::format("a {}", command.operands.name)
                                                           : fmt::format("{} or more {} arguments",
                                                                         command.operands.least, command.operands.name);
    return bad_input("`{0}` needs {1}. See `gpuvane {0} --help`", command.name, needed);
  }

  return collect_settings(sorted, command, arguments).map([&] { return std::move(invocation); });
}

}  // namespace

Result<Invocation> parse_command_line(std::vector<std::string> words, std::span<const Command> commands) {
  if (words.size() == 2 && words.front() == "help") words = {words.back(), "--help"};
  const std::string first = words.empty() ? "" : words.front();
  if (first == "--version")
    return Invocation{.reply = fmt::format("gpuvane {} (commit {})\n", program_version(), program_commit())};
  if (first == "--help" || first == "-h" || first == "help") return Invocation{.reply = format_overview(commands)};
  if (words.empty() || first.starts_with('-')) return parse_options(commands.front(), std::move(words), commands);

  const auto command = std::ranges::find(commands, first, &Command::name);
  if (command == commands.end()) {
    return bad_input("there is no command '{}'.{} See `gpuvane --help`", printable(first),
                     suggest_command(first, commands));
  }
  if (!command->refusal.empty()) return failure("`{}` {}", command->name, command->refusal);
  return parse_options(*command, {words.begin() + 1, words.end()}, commands);
}

}  // namespace gpuvane
