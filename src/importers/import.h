#pragma once

// Reads the logs that people already have, which docs/logs.md lists, into frames.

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
  std::string host;  // empty unless the log names it
  std::vector<std::string> warnings;
};

// Streams in bounded memory, and gives `sink` one frame per round over the GPUs. It may have given some before it
// fails. Errors and warnings do not name the file.
Result<ImportResult> import_log(const ByteSource& source, const ImportOptions& options, FrameSink& sink);

}  // namespace gpuvane
