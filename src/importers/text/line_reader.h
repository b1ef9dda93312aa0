#pragma once

// Reads a log line by line through a buffer of a few MiB, so that a log of any size can be streamed. Lines are views
// into that buffer, and at least 1 MiB beyond the current line is always in it. So a reader can preview what follows
// before it decides how to read a line, even when the log comes from a pipe.
//
// The text is decoded by base/text_decoder.h. NULs are dropped, and no-break spaces become plain ones.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "base/text_decoder.h"

namespace gpuvane::importers {

inline constexpr std::size_t kMaxLineBytes = std::size_t{1} << 20;

// A log that shows no sample within this many lines is refused.
inline constexpr std::size_t kMostLinesWithoutSample = 50'000;

// A line of the log. Its views are valid only until the next line is read.
struct Line {
  std::string_view text;  // without its line end
  std::size_t number = 0;
  bool has_line_end = true;
  std::string_view onwards;  // this line and what follows: at least 1 MiB, or all that is left
};

// Gives up to `count` lines from `line` on without consuming them. Blank lines are left out.
std::vector<std::string_view> preview(const Line& line, std::size_t count);

class LineReader {
 public:
  explicit LineReader(const ByteSource& source) : source_(source) {}

  // Gives null at the end of the log.
  Result<const Line*> next();

 private:
  Result<> refill();
  Result<std::string_view> read_chunk();

  const ByteSource& source_;
  TextDecoder decoder_;
  std::vector<char> chunk_;
  std::string text_;
  std::string_view unread_;
  Line line_;
  bool source_ended_ = false;
};

}  // namespace gpuvane::importers
