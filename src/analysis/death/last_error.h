#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "analysis/death/output_lines.h"

namespace gpuvane {

// This much of the end of a job's output is searched. It holds the tracebacks of dozens of ranks.
inline constexpr std::size_t kErrorTailBytes = std::size_t{256} << 10;

// Returns the one line that names the failure of a job, given the end of its output, or "" if there is none. That is
// the exception of a Python traceback, and behind a launcher's own error it is that of the rank which failed first. An
// error after which the job went on is not returned. The line is printable, and cut to a few hundred characters.
std::string find_last_error(std::string_view output);

// The last line that the job itself wrote, in the same form, or "" if there is none.
std::string find_last_line(std::string_view output);

// Whether a failed job is worth another try with more GPU memory. A needless try costs little, so this asks less than
// find_last_error(): a message near the end will do, unless an exception of another kind follows it.
bool may_need_more_gpu_memory(std::string_view output);

}  // namespace gpuvane
