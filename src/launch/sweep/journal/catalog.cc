#include "launch/sweep/journal/catalog.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <filesystem>

#include "base/file_creation.h"
#include "base/hash.h"
#include "host/state_directory.h"
#include "launch/sweep/journal/folder.h"

namespace gpuvane {
namespace {

Result<std::string> catalog_directory() {
  return state_directory().map([](const std::string& state) { return state + "/sweeps"; });
}

std::string sweep_name(std::string_view path, std::string_view identity) {
  constexpr std::size_t kLongestStem = 20;
  std::string stem = std::filesystem::path(path).stem().string().substr(0, kLongestStem);
  std::erase_if(stem, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; });
  return fmt::format("{}-{:08x}", stem.empty() ? "sweep" : stem, static_cast<std::uint32_t>(stable_hash(identity)));
}

// The word after which a sweep is named. A script's name says more than its interpreter's.
std::string_view telling_word(const Plan& plan) {
  const auto script = std::ranges::find_if(
      plan.command, [](const std::string& word) { return word.ends_with(".py") || word.ends_with(".sh"); });
  if (script != plan.command.end()) return *script;
  return plan.command.empty() ? std::string_view() : plan.command.front();
}

}  // namespace

Result<CatalogEntry> default_entry(const Plan& plan, const std::string& working_directory) {
  const std::string name = sweep_name(telling_word(plan), working_directory + plan_records(plan));
  return catalog_directory().map([&](const std::string& catalog) { return CatalogEntry{name, catalog + '/' + name}; });
}

std::string absolute_directory(const std::string& directory) {
  std::error_code error;
  std::string path = std::filesystem::weakly_canonical(std::filesystem::absolute(directory, error), error);
  if (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return path.empty() ? directory : path;
}

CatalogEntry enter_in_catalog(const std::string& directory) {
  const auto catalog = catalog_directory();
  if (!catalog || !make_directories(*catalog, Privacy::internal)) return {directory, directory};
  const std::filesystem::path path(directory);
  if (std::error_code error; std::filesystem::equivalent(path.parent_path(), *catalog, error))
    return {path.filename(), directory};
  const std::string name = sweep_name(directory, directory);
  const bool is_listed = symlink(directory.c_str(), (*catalog + '/' + name).c_str()) == 0 || errno == EEXIST;
  return {is_listed ? name : directory, directory};
}

std::vector<CatalogEntry> list_sweeps() {
  std::multimap<std::filesystem::file_time_type, CatalogEntry> by_time;
  std::error_code error;
  for (const auto& item : std::filesystem::directory_iterator(catalog_directory().value_or(""), error)) {
    const std::string directory = std::filesystem::canonical(item, error);
    if (error) continue;
    const auto time = std::filesystem::last_write_time(journal_path(directory), error);
    if (!error) by_time.emplace(time, CatalogEntry{item.path().filename(), directory});
  }
  std::vector<CatalogEntry> entries;
  entries.reserve(by_time.size());
  for (auto& [time, entry] : by_time) entries.push_back(std::move(entry));
  return entries;
}

Result<> remove_folder(const std::string& directory) {
  std::error_code error;
  std::filesystem::remove(journal_path(directory), error);
  if (!error) std::filesystem::remove_all(directory, error);
  if (error) return failure("cannot remove {}: {}", printable(directory), error.message());
  return {};
}

Result<bool> remove_sweep(const CatalogEntry& entry) {
  const auto catalog = catalog_directory();
  if (!catalog) return propagate(catalog);
  std::error_code error;
  if (std::filesystem::equivalent(std::filesystem::path(entry.directory).parent_path(), *catalog, error))
    return remove_folder(entry.directory).map([] { return true; });
  const std::string link = *catalog + '/' + sweep_name(entry.directory, entry.directory);
  if (!std::filesystem::remove(link, error) && error)
    return failure("cannot remove {}: {}", printable(link), error.message());
  return false;
}

}  // namespace gpuvane
