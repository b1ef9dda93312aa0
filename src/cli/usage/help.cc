#include "cli/usage/help.h"

#include "text/paragraph.h"

namespace gpuvane {
namespace {

// Puts the explanation beside the term, or below it if the term is too long.
std::string help_entry(std::string_view term, std::string_view explanation, std::size_t width) {
  constexpr std::size_t kWidestMargin = 28;
  const std::size_t margin = std::min(kWidestMargin, width / 3);
  const std::string head = fmt::format("  {}", term);
  std::string text = indented_paragraph(explanation, margin, width);
  return head.size() + 2 > margin ? head + '\n' + text : text.replace(0, head.size(), head);
}

}  // namespace

std::string usage_line(const Command& command) {
  std::string line = fmt::format("gpuvane {}{}", command.name, command.options.empty() ? "" : " [OPTIONS]");
  const Operands& operands = command.operands;
  for (int i = 0; i < operands.least; ++i) line += fmt::format(" {}", operands.name);
  if (operands.most > operands.least) {
    const std::string_view more = operands.most > 1 ? "..." : "";
    line += operands.least > 0 ? std::string(more) : fmt::format(" [{}{}]", operands.name, more);
  }
  return command.wraps_a_command ? line + " [-- COMMAND...]" : line;
}

std::string spell_option(const Option& option) {
  return fmt::format("{}--{}{}{}", option.letter != 0 ? std::string{'-', option.letter, ',', ' '} : "", option.name,
                     option.value.empty() ? "" : " ", option.value);
}

std::string format_overview(std::span<const Command> commands) {
  std::string text = fmt::format("{}.\n\nUsage: gpuvane [COMMAND] [OPTIONS]\n\n", kPurpose);
  for (const Command& command : commands) {
    if (command.is_listed()) text += fmt::format("  {:<15}{}\n", command.name, command.summary);
  }
  return text + fmt::format(
                    "\nPlain `gpuvane` is `gpuvane {}`. `gpuvane COMMAND --help` gives options and examples,\n"
                    "and `gpuvane --version` the version and the commit.\n",
                    commands.front().name);
}

std::string format_help(const Command& command, std::size_t width) {
  std::string text =
      fmt::format("{}\nUsage: {}\n\n", indented_paragraph(command.summary, 0, width), usage_line(command));
  if (command.operands.most > 0) text += help_entry(command.operands.name, command.operands.help, width);
  for (const Option& option : command.options) {
    if (option.is_listed())
      text += help_entry((option.letter != 0 ? "" : "    ") + spell_option(option), option.help, width);
  }
  return fmt::format("{}\nExamples:\n{}", text, command.examples);
}

}  // namespace gpuvane
