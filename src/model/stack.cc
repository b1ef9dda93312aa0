#include "model/stack.h"

#include <algorithm>
#include <array>
#include <string_view>

#include <fmt/format.h>

namespace gpuvane {
namespace {

bool is_library_file(std::string_view file) {
  // Code that was made at run time has a name in angle brackets, such as "<frozen runpy>". Only that of `python -c` and
  // that from stdin is the user's.
  if (file.starts_with('<')) return file != "<string>" && file != "<stdin>";
  constexpr std::array<std::string_view, 4> kLibraryFolders{"/site-packages/", "/dist-packages/", "/lib/python3",
                                                            "/lib64/python3"};
  return std::ranges::any_of(kLibraryFolders,
                             [&](std::string_view folder) { return file.find(folder) != std::string_view::npos; });
}

}  // namespace

std::vector<StackGroup> group_equal_stacks(std::span<const ProcessStack> stacks) {
  std::vector<StackGroup> groups;
  for (const ProcessStack& stack : stacks) {
    auto group = std::ranges::find(groups, stack.frames, &StackGroup::frames);
    if (group == groups.end()) group = groups.insert(groups.end(), {.frames = stack.frames});
    group->members.push_back(&stack);
  }
  std::ranges::stable_sort(groups, {}, [](const StackGroup& group) { return group.members.size(); });
  return groups;
}

const StackFrame* find_user_frame(const Stack& stack) {
  const auto frame = std::ranges::find_if_not(stack, is_library_file, &StackFrame::file);
  if (frame == stack.end()) return nullptr;
  // multiprocessing starts its processes with `python -c`, and dataclasses make their methods from a string too. So a
  // "<string>" counts only where nothing else is the user's.
  const auto in_file = std::ranges::find_if(frame, stack.end(), [](const StackFrame& outer) {
    return outer.file != "<string>" && !is_library_file(outer.file);
  });
  if (in_file != stack.end()) return &*in_file;
  const bool is_spawned = std::ranges::find(stack, "spawn_main", &StackFrame::function) != stack.end();
  return is_spawned ? nullptr : &*frame;
}

std::string describe_frame(const StackFrame& frame) {
  const std::string_view file = frame.file;
  return fmt::format("{}:{} in {}", file.substr(file.rfind('/') + 1), frame.line, frame.function);
}

}  // namespace gpuvane
