#include <unistd.h>

#include "base/system.h"
#include "cli/command_line.h"
#include "cli/console.h"
#include "dropin/original_program.h"
#include "options/config.h"

namespace gpuvane {
namespace {

Result<int> carry_out(Result<Invocation> invocation, std::span<const Command> commands) {
  if (!invocation) return propagate(invocation);
  if (invocation->command == nullptr) return print(invocation->reply);
  const Command& command = *invocation->command;
  // gpuvane's own helpers read no configuration: a job in a sweep must not fail because the file was edited meanwhile.
  if (command.is_listed()) {
    std::vector<std::string_view> tables;
    for (const Command& other : commands) tables.insert(tables.end(), {other.name, other.shared_section});
    const auto applied = apply_configuration({command.name, command.shared_section}, command.options,
                                             invocation->arguments, warn, tables);
    if (!applied) return propagate(applied);
  }
  auto status = command.run(invocation->arguments);
  // Printing nothing still waits for a file server to accept what the command wrote in pieces, so a full quota is
  // noticed. This is skipped after a wrapped command, whose output is not ours to check.
  if (status.value_or(kFailure) != kSuccess || !invocation->arguments.command.empty()) return status;
  return conclude([] { return print(""); });
}

// Replaces this process with the real program that the link hides. It returns if there is none, or if it cannot start.
void hand_over(const Command& linked, const std::vector<std::string>& words) {
  if (const auto call = call_to_original(linked.link_name, words)) warn(become_command(*call).message);
}

Result<int> run_as_link(const Command& linked, const std::vector<std::string>& words,
                        std::span<const Command> commands) {
  std::vector<std::string> spelled_out = words;
  spelled_out.emplace(spelled_out.begin(), linked.name);
  auto invocation = parse_command_line(std::move(spelled_out), commands);
  if (linked.answers_in_full == nullptr) return carry_out(std::move(invocation), commands);

  const bool is_ours = invocation && invocation->command != nullptr && linked.answers_in_full(invocation->arguments);
  if (!is_ours) hand_over(linked, words);
  auto status = carry_out(std::move(invocation), commands);
  if (is_ours && !status) hand_over(linked, words);
  return status;
}

Result<int> run(std::string_view program, std::vector<std::string> words) {
  const std::vector<Command> commands = all_commands();
  program.remove_prefix(program.rfind('/') + 1);
  for (const Command& command : commands) {
    const bool is_link_to_it = !command.link_name.empty() && (program == command.link_name || program == command.name);
    if (is_link_to_it) return run_as_link(command, words, commands);
  }
  return carry_out(parse_command_line(std::move(words), commands), commands);
}

}  // namespace
}  // namespace gpuvane

int main(int argc, char** argv) {
  gpuvane::use_one_malloc_arena();
  gpuvane::prepare_streams();
  const int status = gpuvane::conclude([&] { return gpuvane::run(argv[0], {argv + 1, argv + argc}); });

  // A thread may be stuck in a driver. So run no library's exit handlers, and let readers see the end of our output
  // even if the kernel cannot yet end the process.
  close(STDOUT_FILENO);
  _exit(status);
}
