#include "cli/usage/help.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "text/paragraph.h"

namespace gpuvane {
namespace {

// The overview lists the commands under the question that they answer.
struct Question {
  std::string_view text;
  std::string_view commands;
};

constexpr std::array kQuestions{
    Question{"What are the GPUs doing now, here or on other servers?", "status top doctor"},
    Question{"Why is my run slow, stuck, growing or dead?", "monitor mark stop report stacks"},
    Question{"Is my change really faster or leaner?", "bench compare"},
    Question{"When and where may my job start?", "run submit sweep jobs pick shell-init"},
    Question{"What happened last night, and who holds the cards?", "history usage"},
    Question{"How do my programs get these numbers?", "export smi intel-gpu-top fields"},
    Question{"How do I set up my shell?", "manual completion"},
};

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
  std::string text = fmt::format("{}.\n\nUsage: gpuvane [COMMAND] [OPTIONS]\n", kPurpose);
  for (const Question& question : kQuestions) {
    text += fmt::format("\n{}\n", question.text);
    for (const std::string_view name : split(question.commands, ' ')) {
      const auto command = std::ranges::find(commands, name, &Command::name);
      if (command != commands.end()) text += fmt::format("  {:<15}{}\n", name, command->summary);
    }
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
