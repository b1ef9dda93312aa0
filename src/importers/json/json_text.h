#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/error.h"

namespace gpuvane::importers {

// Gathers the text of one JSON object from lines, and holds it to the limits before a parser allocates for it.
class JsonText {
 public:
  // Takes a line, or part of one, as far as the end of the object. Gives what is left of it.
  Result<std::string_view> append(std::string_view line);
  void clear();

  const std::string& text() const { return text_; }
  int depth() const { return depth_; }
  // Whether a line ended within a string, which no JSON does.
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
