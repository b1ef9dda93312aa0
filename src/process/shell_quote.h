#pragma once

#include <string>
#include <vector>

namespace gpuvane {

// The arguments as one line that a shell would read back the same.
std::string quote_command(const std::vector<std::string>& arguments);

}  // namespace gpuvane
