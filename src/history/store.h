#pragma once

// The history: one user's recordings of one host's GPUs, day after day.
//
//   store.h       the folder and its files
//   extent.h      how much they hold
//   day_writer.h  frames to files
//   thinning.h    drops the samples of an old file that add nothing to `gpuvane usage`
//   upkeep.h      thins and deletes old files
//   recorder.h    the process that does all this, and how to find and stop it
//   autostart.h   the cron lines and the unit that bring it back
//
// Each file is an ordinary recording of one unbroken stretch of observation within one day. So there is no index to
// keep in step: a killed recorder needs no repair, a new one never appends to an old file, and what was not observed is
// the time between two files. Readers take no lock.
//
// A card without an energy counter gets the integral of its power as an estimated energy_j. Readers ignore other names
// in the folder, such as thinned and warning, and files without an intact chunk.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/time.h"

namespace gpuvane::history {

struct DayFile {
  std::string name;  // names sort as their times do
  std::string path;
  std::uint64_t bytes = 0;
};

// The name of a file whose first sample has this time: "2026-03-01_100000.123.gpv", in UTC.
std::string file_name_for(WallTime time);

class Store {
 public:
  // This user's, on this host. The folder need not exist.
  static Result<Store> of_this_host();

  explicit Store(std::string directory) : directory_(std::move(directory)) {}

  const std::string& directory() const { return directory_; }
  std::string path_of(const std::string& name) const { return directory_ + '/' + name; }

  // The oldest first. Fails if the folder exists but cannot be listed.
  Result<std::vector<DayFile>> files() const;

  // The paths of those that may have samples in a window. A file without any, as a power cut can leave, is left out.
  Result<std::vector<std::string>> paths_between(WallTime from, std::optional<WallTime> to) const;

 private:
  std::string directory_;
};

}  // namespace gpuvane::history
