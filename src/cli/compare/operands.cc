#include "cli/compare/operands.h"

#include <glob.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/text.h"

namespace gpuvane {
namespace {

bool names_a_file(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored) && !std::filesystem::is_directory(path, ignored);
}

bool ends_group(const std::string& operand) { return operand == "vs" && !names_a_file(operand); }

bool stands_for_several(const std::string& operand) {
  std::error_code ignored;
  if (operand == "-" || names_a_file(operand)) return false;
  return std::filesystem::is_directory(operand, ignored) || operand.find_first_of("*?[") != std::string::npos;
}

Result<std::vector<std::string>> recordings_in(const std::string& directory) {
  std::vector<std::string> paths;
  std::error_code error;
  for (std::filesystem::directory_iterator item(directory, error), end; !error && item != end; item.increment(error)) {
    if (item->path().extension() == ".gpv") paths.push_back(item->path().string());
  }
  if (error) return bad_input("cannot read {}: {}", printable(directory), error.message());
  if (paths.empty())
    return bad_input("{} has no recordings (*.gpv); for other files, give a pattern in quotes", printable(directory));
  std::ranges::sort(paths);
  return paths;
}

Result<std::vector<std::string>> files_matching(const std::string& pattern) {
  glob_t found{};
  std::vector<std::string> paths;
  if (glob(pattern.c_str(), 0, nullptr, &found) == 0) paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  if (paths.empty()) return bad_input("no file matches {}", printable(pattern));
  return paths;
}

Result<std::vector<std::string>> expand_operand(const std::string& operand) {
  std::error_code ignored;
  if (!stands_for_several(operand)) return std::vector{operand};
  return std::filesystem::is_directory(operand, ignored) ? recordings_in(operand) : files_matching(operand);
}

// "old-1.gpv" and "old-2.gpv" are "old-*".
std::string common_name(std::span<const std::string> operands) {
  if (operands.size() == 1) return printable(operands.front());
  std::string_view start = operands.front();
  for (const std::string& operand : operands) {
    auto length = static_cast<std::size_t>(std::ranges::mismatch(start, operand).in1 - start.begin());
    // Names may differ in the middle of a UTF-8 character.
    while (length > 0 && length < start.size() && (start[length] & 0xC0) == 0x80) --length;
    start = start.substr(0, length);
  }
  return start.empty() ? "" : printable(start) + '*';
}

Result<FileGroup> make_file_group(std::span<const std::string> operands) {
  if (operands.empty())
    return bad_input("`vs` needs files on both sides, as in `gpuvane compare old-*.gpv vs new-*.gpv`");
  FileGroup group{.name = common_name(operands)};
  for (const std::string& operand : operands) {
    const auto paths = expand_operand(operand);
    if (!paths) return propagate(paths);
    group.paths.insert(group.paths.end(), paths->begin(), paths->end());
  }
  return group;
}

// Copies of one run in a group have no spread, which makes any change look certain. A run that is in two groups, as
// when one pattern also matches the files of the other, makes them look alike.
Result<> check_each_run_counts_once(std::span<const FileGroup> groups) {
  std::map<std::filesystem::path, const FileGroup*> group_of;
  for (const FileGroup& group : groups) {
    for (const std::string& path : group.paths) {
      std::error_code error;
      const std::filesystem::path real = std::filesystem::canonical(path, error);
      const auto [first, is_new] = group_of.try_emplace(error ? std::filesystem::path(path) : real, &group);
      if (!is_new)
        return bad_input("{} is in {}", printable(path), first->second == &group ? "one group twice" : "two groups");
    }
  }
  return {};
}

}  // namespace

std::vector<std::string> ComparedFiles::paths() const {
  std::vector<std::string> all;
  for (const FileGroup& group : groups) all.insert(all.end(), group.paths.begin(), group.paths.end());
  return all;
}

Result<ComparedFiles> sort_compared_files(std::span<const std::string> operands) {
  const bool has_word = std::ranges::any_of(operands, ends_group);
  ComparedFiles files{.are_groups = has_word || std::ranges::any_of(operands, stands_for_several)};
  for (auto first = operands.begin();;) {
    const auto end = has_word ? std::find_if(first, operands.end(), ends_group) : first + 1;
    auto group = make_file_group({first, end});
    if (!group) return propagate(group);
    files.groups.push_back(std::move(*group));
    if (end == operands.end()) break;
    first = has_word ? end + 1 : end;
  }
  if (!files.are_groups) return files;
  if (const auto checked = check_each_run_counts_once(files.groups); !checked) return propagate(checked);
  const auto is_distinct = [&](const FileGroup& group) {
    return !group.name.empty() && std::ranges::count(files.groups, group.name, &FileGroup::name) == 1;
  };
  if (!std::ranges::all_of(files.groups, is_distinct)) {
    for (FileGroup& group : files.groups) group.name.clear();
  }
  return files;
}

}  // namespace gpuvane
