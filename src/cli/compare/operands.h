#pragma once

// Sorts the operands of `compare` into single runs or groups of them.

#include <span>
#include <string>
#include <vector>

#include "base/error.h"

namespace gpuvane {

struct FileGroup {
  std::string name;  // printable; empty if its files have none in common
  std::vector<std::string> paths;
};

struct ComparedFiles {
  std::vector<FileGroup> groups;  // two or more, none of them empty
  bool are_groups = false;        // or else each is one file, which is compared without verdicts

  std::vector<std::string> paths() const;
};

// The word "vs" ends a group. Without it, each directory and each pattern is a group. The name of a file that exists
// always means that file.
Result<ComparedFiles> sort_compared_files(std::span<const std::string> operands);

}  // namespace gpuvane
