#pragma once
// Reads recordings and logs from files, as the run of one host or of several.
//
// The files are read once, in the order given, and "-" is stdin. Their frames pass through these sinks:
//
//   HostRouter -> for each host: FileJoiner -> RunFilter -> the caller's sink

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "importers/import.h"
#include "importers/runs/run_filter.h"
#include "model/fleet.h"

namespace gpuvane {

// Any of the callbacks may be empty.
struct ReadOptions {
  using OnBytesRead = std::function<void(std::uint64_t bytes)>;

  RunSelection selection;
  ImportOptions import;
  bool expects_unfinished = false;         // a recording without its end is then no cause for a warning
  bool warns_of_dropped_failures = false;  // a run that is joined from several files has no exit status
  std::function<void(std::string_view)> on_warning;
  // Is called as each file is opened, with a size of 0 for a pipe. What it returns is told of every read, and is
  // destroyed before the file's warnings are given, so it may own a progress bar.
  std::function<OnBytesRead(const std::string& label, std::uint64_t size)> on_file;
};

// What a stored run says about itself apart from its frames.
struct StoredRun {
  // Only a recording can be known not to be whole.
  enum class State { whole, still_going, cut_short, damaged };

  RunStart start;
  RunEnd end;
  State state = State::whole;
  std::optional<CommandExit> exit;  // as in `end`, but also if --to has cut that off
};

// Streams the files into `sink` as one run. Fails if they are of several hosts.
Result<StoredRun> read_run(std::span<const std::string> paths, const ReadOptions& options, FrameSink& sink);

// The files as a run for each host that they are of. Warnings are given only in the first reading.
RunSource joined_files(std::vector<std::string> paths, ReadOptions options);
// The same, but no file is joined to another, even of the same machine.
RunSource separate_recordings(std::vector<std::string> paths, ReadOptions options);

// Whether it is a regular file, and not a pipe.
bool can_be_read_again(const std::string& path);

// Whether it is a recording in a regular file, which can be read twice.
bool is_recording_file(const std::string& path);

// Whether a monitor is recording to the file now.
bool is_being_recorded(const std::string& path);

}  // namespace gpuvane
