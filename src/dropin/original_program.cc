#include "dropin/original_program.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include <fmt/format.h>

#include "base/file.h"
#include "base/text.h"

namespace gpuvane {
namespace {

// Lists the programs that have been handed this call, with a colon after each.
constexpr const char* kHandedToVariable = "GPUVANE_HANDED_TO";

bool is_runnable_file(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && access(path.c_str(), X_OK) == 0;
}

// True for a link to this program, hard or symbolic, and for a symbolic link to another installation of it.
bool is_gpuvane(const std::string& path) {
  std::array<char, PATH_MAX> target{};
  if (realpath(path.c_str(), target.data()) != nullptr && std::string_view(target.data()).ends_with("/gpuvane"))
    return true;
  struct stat own{};
  struct stat other{};
  return stat(own_path().c_str(), &own) == 0 && stat(path.c_str(), &other) == 0 && own.st_dev == other.st_dev &&
         own.st_ino == other.st_ino;
}

std::vector<std::string> programs_on_path(std::string_view name) {
  std::vector<std::string> programs;
  const auto folders = environment("PATH");
  if (!folders) return programs;
  for (const std::string_view folder : split(*folders, ':')) {
    // An empty entry means the working directory.
    std::string path = fmt::format("{}/{}", folder.empty() ? "." : folder, name);
    if (is_runnable_file(path)) programs.push_back(std::move(path));
  }
  return programs;
}

}  // namespace

std::optional<CommandSpec> call_to_original(std::string_view name, std::vector<std::string> words) {
  std::vector<std::string> programs = programs_on_path(name);
  std::ranges::rotate(programs, std::ranges::find_if(programs, is_gpuvane));
  const std::string handed_to = environment(kHandedToVariable).value_or("");
  const auto tried = split(handed_to, ':');
  for (const std::string& program : programs) {
    if (is_gpuvane(program) || std::ranges::count(tried, program) > 0) continue;
    words.insert(words.begin(), program);
    return CommandSpec{.arguments = std::move(words),
                       .environment = {{kHandedToVariable, fmt::format("{}{}:", handed_to, program)}}};
  }
  return std::nullopt;
}

}  // namespace gpuvane
