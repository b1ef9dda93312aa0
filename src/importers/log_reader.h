#pragma once

#include "base/error.h"
#include "importers/text/line_reader.h"

namespace gpuvane::importers {

// Reads one format of log, and gives its samples to a FrameBuilder. It gets every line, and counts those that it cannot
// read in the warnings.
class LogReader {
 public:
  virtual ~LogReader() = default;

  virtual Result<> read(const Line& line) = 0;
  // Called after the last line.
  virtual Result<> finish() = 0;
};

}  // namespace gpuvane::importers
