#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/error.h"

namespace gpuvane::importers {

// Gathers the text of one JSON object from the lines of a log. It enforces the limits on size and depth as it goes, so
// that the parser never allocates for an object beyond them.
class JsonText {
 public:
  // Takes the line as far as the end of the object, and returns the rest of it.
  Result<std::string_view> append(std::string_view line);
  void clear();

  const std::string& text() const { return text_; }
  int depth() const { return depth_; }
  // Whether a line ended inside a string, which shows that the writer was interrupted: valid JSON never does that.
  bool is_torn() const { return is_torn_; }

 private:
  void count_values(char c);

  std::string text_;
  int depth_ = 0;
  std::size_t values_ = 0;
  bool expects_value_ = true;
  bool is_torn_ = false;
};

}  // namespace gpuvane::importers
