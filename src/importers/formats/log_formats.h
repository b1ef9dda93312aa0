#pragma once

// The logs that are known by a signature, which is a line that only their tool writes. Any other log is taken for a
// delimited table, or for gpuvane's own JSON.
//
// A job's output may hold several formats, such as nvidia-smi's table at its start and then a CSV. They seldom describe
// the same cards at the same pace, so only the one with the most samples is read, and a warning names the others.

#include <cstddef>
#include <memory>
#include <string_view>

#include "importers/frame_builder.h"
#include "importers/log_reader.h"
#include "importers/warnings.h"

namespace gpuvane::importers {

struct LogFormat {
  std::string_view name;  // completes "this is …"
  // A line is a signature if it holds `mark`, which is quick to search for, and passes `confirms`, if there is one.
  std::string_view mark;
  bool (*confirms)(const Line& line) = nullptr;
  // A format without a reader is refused, with the advice.
  std::unique_ptr<LogReader> (*make_reader)(FrameBuilder& frames, Warnings& warnings) = nullptr;
  std::string_view advice;
};

// Judges from `line.onwards`. Gives null if the log is better read as a table. `given_width` is the number of columns
// in --columns, or 0.
const LogFormat* find_log_format(const Line& line, std::size_t given_width, Warnings& warnings);

}  // namespace gpuvane::importers
