#include "cli/usage/suggestion.h"

#include "base/edit_distance.h"

namespace gpuvane {
namespace {

// The name that the user probably meant. It prefers a name that starts with what was typed, then one that is a typo or
// two away, and then one that what was typed starts with, as `mem` for `memory`.
std::optional<std::string_view> nearest_name(std::string_view typed, std::vector<std::string_view> names) {
  constexpr std::size_t kShortestStem = 3;
  constexpr std::size_t kMostTypos = 2;
  std::ranges::stable_sort(names, {}, [&](std::string_view name) { return edit_distance(typed, name); });
  for (const std::string_view name : names) {
    if (typed.size() >= kShortestStem && name.starts_with(typed)) return name;
  }
  if (edit_distance(typed, names.front()) <= std::min(kMostTypos, typed.size() / 2)) return names.front();
  for (const std::string_view name : names) {
    if (name.size() >= kShortestStem && typed.starts_with(name)) return name;
  }
  return std::nullopt;
}

}  // namespace

std::string suggest_command(std::string_view typed, std::span<const Command> commands) {
  std::vector<std::string_view> names{"help", "--version"};
  for (const Command& command : commands) {
    if (command.is_listed()) names.push_back(command.name);
  }
  const auto name = nearest_name(typed, names);
  return name ? fmt::format(" Did you mean {}?", *name) : "";
}

std::string suggest_option(std::string_view typed, const Command& command, std::span<const Command> commands) {
  typed = typed.substr(0, typed.find('='));
  typed.remove_prefix(std::min(typed.find_first_not_of('-'), typed.size()));
  std::vector<std::string_view> names{"help"};
  if (&command == commands.data() && typed != "version") names.emplace_back("version");
  for (const Option& option : command.options) {
    if (option.is_listed()) names.push_back(option.name);
  }
  if (const auto name = nearest_name(typed, names)) return fmt::format(" Did you mean --{}?", *name);

  std::vector<std::string_view> takers;
  for (const Command& other : commands) {
    const Option* const option = other.find_option(typed);
    if (option != nullptr && option->is_listed()) takers.push_back(other.name);
  }
  return takers.empty() ? "" : fmt::format(" That is an option of `{}`.", fmt::join(takers, "`, `"));
}

}  // namespace gpuvane
