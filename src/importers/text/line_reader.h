#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "base/text_decoder.h"

namespace gpuvane::importers {

inline constexpr std::size_t kMaxLineBytes = std::size_t{1} << 20;

// Valid until the next line is read.
struct Line {
  std::string_view text;  // without its line end
  std::size_t number = 0;
  bool has_line_end = true;
  std::string_view onwards;  // this line and what follows: at least 1 MiB, or all that is left
};

// Up to `count` lines from `line` on, leaving out blank ones. This is how a stream is judged before it is read.
std::vector<std::string_view> preview(const Line& line, std::size_t count);

class LineReader {
 public:
  explicit LineReader(const ByteSource& source) : source_(source) {}

  // Null at the end.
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
