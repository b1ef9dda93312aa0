#pragma once

// Splits the output of a job into lines, and marks what each is in a Python traceback.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuvane {

struct OutputLine {
  std::string text;  // with its rank's mark, if it has one
  std::optional<int> rank;
  bool is_indented = false;
  bool is_exception = false;
  bool has_direct_cause = false;  // it was raised from the exception before it
  bool ends_traceback = false;
  bool is_uncaught = false;
  bool is_late = false;  // set by find_last_error(): it follows an uncaught exception, and adds nothing to it
};

// Removes a terminal's control sequences that start with ESC [.
std::string without_colours(std::string_view line);

// The lines have no colours and no launcher's prefix. Empty ones and gpuvane's own messages are left out.
std::vector<OutputLine> read_output_lines(std::string_view output);

}  // namespace gpuvane
