#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gpuvane::importers {

// Makes text from a log fit for a message: printable, short and in quotation marks.
std::string quote(std::string_view text);

// Counts how often one thing was wrong in a log, and remembers the first line where it was.
struct ProblemTally {
  std::size_t count = 0;
  std::size_t first_line = 0;
  std::string first_text;

  void add(std::size_t line, std::string_view text, std::size_t times = 1);
};

// What the user should know about how a log was read. Its size does not grow with the log's.
class Warnings {
 public:
  // A message that has been added before is dropped.
  void add(std::string message);
  // Names them all in one message, if there are any.
  void add_unread_columns(std::span<const std::string_view> headings, std::string_view advice = {});
  std::vector<std::string> all() const;

  ProblemTally skipped_lines;
  ProblemTally impossible_values;

 private:
  std::vector<std::string> messages_;
};

}  // namespace gpuvane::importers
