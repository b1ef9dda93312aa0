#pragma once

// Takes off what launchers, terminals and progress bars add to a tool's line on its way into a log.

#include <string>
#include <string_view>

namespace gpuvane::importers {

struct LabelledLine {
  std::string host;  // empty if the line has no label
  std::string_view text;
};

// Launchers start each line with a label: "3:" for `srun --label`, which gives "task 3", "node7:" for pdsh,
// "[default0]:" for torchrun, "[1,0]<stdout>:" for mpirun and "trainer-1 |" for Docker Compose.
LabelledLine split_label(std::string_view text);
inline std::string host_of_line(std::string_view text) { return split_label(text).host; }

// Removes what colours the text or moves the cursor, and a progress bar that the line has been added to.
std::string as_plain_line(std::string_view text);

}  // namespace gpuvane::importers
