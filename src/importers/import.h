#pragma once

// Reads the logs that people already have, which docs/reports.md lists, into frames.
//
// A log is read once, line by line, so that it may be a pipe and of any length. text/ turns its bytes into lines. A
// tool's log is known by its signature, and goes to that tool's reader in formats/ or intel/. Of any other log, json/
// gets gpuvane's own objects and table/ the rows of cells, whose meaning columns/ guesses unless a tool in
// formats/dialects.h wrote them. A line that nobody can read is counted and skipped, since real logs are often torn or
// mixed with other output. The samples then go this way:
//
//   FrameBuilder (rows to rounds) -> FrameStamper (times) -> FramePipe -> the caller's sink
//
// runs/ builds on this to read several recordings or logs as one run, and prometheus/ gets frames from a server.

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/file.h"
#include "base/time.h"
#include "model/frame.h"

namespace gpuvane {

struct ImportOptions {
  std::string columns;               // --columns; empty leaves it to the header or the data
  std::optional<Duration> interval;  // gives `elapsed` to a log that has no times
};

struct ImportResult {
  std::string host;  // the first that the log names, if any
  std::vector<std::string> warnings;
};

// Streams in bounded memory, and gives `sink` one frame for each round over a host's GPUs. The frames may be of several
// hosts, which runs/host_router.h keeps apart. The sink may have had some frames before a failure. Errors and warnings
// do not name the file. The sink may be called on another thread, but never while the source is.
Result<ImportResult> import_log(const ByteSource& source, const ImportOptions& options, FrameSink& sink);

}  // namespace gpuvane
