#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "history/store.h"

namespace gpuvane::history {

inline constexpr Duration kUnthinnedAge = 7 * 24h;

// A file is closed when it has this part of the size cap, so that deleting whole files can keep to the cap.
constexpr std::uint64_t most_file_bytes(std::uint64_t most_bytes) { return most_bytes / 8; }

struct Upkeep {
  WallTime now;
  std::uint64_t most_bytes = 0;
  std::string open_file;              // the name of the one that is being written, which is left alone
  std::function<bool()> should_stop;  // is asked before each file is thinned; may be empty
};

// Thins the files whose samples are all older than kUnthinnedAge, and then deletes the oldest until the open file has
// room to fill. Only the recorder may call this. What fails, as on a full disk, is tried again at the next call.
void keep_up(const Store& store, const Upkeep& upkeep);

// Whether thinning has reached the file at this path.
bool is_thinned(const Store& store, const std::string& path);

}  // namespace gpuvane::history
