#pragma once

#include <string>
#include <vector>

#include "base/error.h"

namespace gpuvane {

// Reads a file that has a job on each line. The path "-" stands for standard input.
Result<std::vector<std::string>> read_shell_lines(const std::string& path);

}  // namespace gpuvane
