#include "history/upkeep.h"

#include <unistd.h>

#include <algorithm>

#include "base/file_creation.h"
#include "base/text.h"
#include "history/thinning.h"
#include "host/directory.h"
#include "recording/byte_sources.h"

namespace gpuvane::history {
namespace {

// It holds the name of the newest file that has been thinned. A file keeps its name, so a reader never misses it.
constexpr const char* kThinnedNote = "thinned";

constexpr std::uint64_t kDiskBlockBytes = 4096;

std::uint64_t room_taken(const DayFile& day) { return (day.bytes / kDiskBlockBytes + 1) * kDiskBlockBytes; }

std::string newest_thinned(const Store& store) {
  return std::string(trim(read_file(store.path_of(kThinnedNote), 256).value_or("")));
}

// replace_file() leaves "NAME.PID" behind if it is killed.
void remove_drafts(const Store& store) {
  Directory folder(store.directory());
  while (const char* const entry = folder ? folder.next() : nullptr) {
    const std::string_view name = entry;
    const std::size_t dot = std::min(name.rfind('.'), name.size() - 1);
    const bool is_of_ours = name.substr(0, dot).ends_with(".gpv") || name.substr(0, dot) == kThinnedNote;
    if (is_of_ours && std::ranges::all_of(name.substr(dot + 1), is_digit)) unlinkat(folder.fd(), entry, 0);
  }
}

// A file that cannot be read or thinned stays as it is. That is no failure, or it would hold up all later files.
Result<> thin_file(const DayFile& day) {
  const auto thinned =
      open_file(day.path, O_RDONLY).and_then([](const Fd& file) { return thin_recording(bytes_of(file)); });
  return thinned ? replace_file(day.path, Privacy::internal, *thinned) : Result<>();
}

void thin_old_files(const Store& store, const Upkeep& upkeep) {
  const std::string note_path = store.path_of(kThinnedNote);
  const std::string done = newest_thinned(store);
  const std::string too_young = file_name_for(upkeep.now - kUnthinnedAge - 24h);
  for (const DayFile& day : store.files().value_or(std::vector<DayFile>())) {
    if (day.name <= done || day.name >= too_young || day.name == upkeep.open_file) continue;
    if (upkeep.should_stop && upkeep.should_stop()) return;
    if (!thin_file(day) || !replace_file(note_path, Privacy::internal, day.name + '\n')) return;
  }
}

void delete_oldest_files(const Store& store, const Upkeep& upkeep) {
  std::vector<DayFile> days = store.files().value_or(std::vector<DayFile>());
  std::erase_if(days, [&](const DayFile& day) { return day.name == upkeep.open_file; });
  // Beside the open file, there must be room for the next one or for the draft of a thinned one.
  std::uint64_t bytes = 2 * most_file_bytes(upkeep.most_bytes);
  for (const DayFile& day : days) bytes += room_taken(day);
  for (const DayFile& day : days) {
    if (bytes <= upkeep.most_bytes) return;
    if (unlink(day.path.c_str()) == 0) bytes -= room_taken(day);
  }
}

}  // namespace

void keep_up(const Store& store, const Upkeep& upkeep) {
  remove_drafts(store);
  thin_old_files(store, upkeep);
  delete_oldest_files(store, upkeep);
}

bool is_thinned(const Store& store, const std::string& path) { return path <= store.path_of(newest_thinned(store)); }

}  // namespace gpuvane::history
