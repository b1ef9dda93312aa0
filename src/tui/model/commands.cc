#include "tui/model/commands.h"

#include <algorithm>
#include <array>

#include "base/command_text.h"
#include "base/text.h"

namespace gpuvane::tui {
namespace {

// The text that comes just before a rank's own number in the command lines of torch.distributed and DeepSpeed, of
// multiprocessing.spawn, and of vLLM and SGLang.
constexpr auto kRankPrefixes = std::to_array<std::string_view>(
    {"-rank=", "-rank ", "_rank=", "_rank ", "pipe_handle=", "_TP", "_PP", "_DP", "_EP"});

}  // namespace

std::string_view brief_command(const ProcessIdentity& identity) {
  const std::string_view command = without_program_directory(identity.command);
  return command.empty() ? identity.name : command;
}

std::string without_rank(std::string_view command) {
  std::string shared;
  for (const char c : command) {
    const auto ends_in = [&](std::string_view prefix) { return shared.ends_with(prefix); };
    if (!is_digit(c) || std::ranges::none_of(kRankPrefixes, ends_in)) shared += c;
  }
  return shared;
}

}  // namespace gpuvane::tui
