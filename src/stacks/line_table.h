#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace gpuvane {

// Returns the line of the instruction that is `offset` bytes into a code object, from that object's table of lines. An
// instruction without a line gets that of the one before it. Gives nothing if the table does not cover the offset.
std::optional<int> find_line(int minor_version, std::string_view table, int first_line, std::int64_t offset);

}  // namespace gpuvane
