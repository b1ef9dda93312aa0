#include "history/store.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "base/text.h"
#include "host/directory.h"
#include "host/state_directory.h"
#include "recording/byte_sources.h"
#include "recording/recording.h"

namespace gpuvane::history {
namespace {

// A file ends with the first sample of the next day.
constexpr Duration kLongestFile = 26h;

bool is_day_file(std::string_view name) {
  static const std::string sample = file_name_for(WallTime());
  return std::ranges::equal(name, sample,
                            [](char given, char model) { return is_digit(model) ? is_digit(given) : given == model; });
}

// A file that cannot be opened counts as having some, so that its reader names the cause.
bool has_samples(const DayFile& day) {
  const auto file = open_file(day.path, O_RDONLY);
  return !file || has_intact_chunk(bytes_of(*file));
}

}  // namespace

std::string file_name_for(WallTime time) {
  std::string name = format_utc(time);
  std::erase_if(name, [](char c) { return c == ':' || c == 'Z'; });
  std::ranges::replace(name, 'T', '_');
  return name + ".gpv";
}

Result<Store> Store::of_this_host() {
  return state_directory().map([](const std::string& state) { return Store(state + "/history"); });
}

Result<std::vector<DayFile>> Store::files() const {
  std::vector<DayFile> days;
  Directory folder(directory_);
  if (const int error = errno; !folder) {
    if (error == ENOENT) return days;
    return failure("cannot read {}: {}", printable(directory_), errno_text(error));
  }
  while (const char* const name = folder.next()) {
    struct stat file{};
    if (is_day_file(name) && fstatat(folder.fd(), name, &file, 0) == 0 && S_ISREG(file.st_mode))
      days.push_back({name, path_of(name), static_cast<std::uint64_t>(file.st_size)});
  }
  std::ranges::sort(days, {}, &DayFile::name);
  return days;
}

Result<std::vector<std::string>> Store::paths_between(WallTime from, std::optional<WallTime> to) const {
  const auto days = files();
  if (!days) return propagate(days);
  const auto first = std::ranges::lower_bound(*days, file_name_for(from - kLongestFile), {}, &DayFile::name);
  const auto last = to ? std::ranges::upper_bound(*days, file_name_for(*to), {}, &DayFile::name) : days->end();
  std::vector<std::string> paths;
  for (auto day = first; day < last; ++day) {
    if (has_samples(*day)) paths.push_back(day->path);
  }
  return paths;
}

}  // namespace gpuvane::history
