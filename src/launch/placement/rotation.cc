#include "launch/placement/rotation.h"

#include <algorithm>

#include "base/file_creation.h"
#include "base/units.h"
#include "host/state_directory.h"

namespace gpuvane {
namespace {

constexpr std::string_view kRotationFile = "/last-gpu";

}  // namespace

void rotate_past_last(std::vector<SlotKey>& candidates) {
  const auto directory = state_directory();
  if (!directory) return;
  const auto last =
      parse_integer<SlotKey>(trim(read_file(*directory + std::string(kRotationFile), 64).value_or("")), 16);
  const auto position = std::ranges::find(candidates, last);
  if (position != candidates.end()) std::ranges::rotate(candidates, position + 1);
}

void remember_last(SlotKey slot) {
  const auto directory = state_directory();
  if (!directory || !make_directories(*directory, Privacy::personal)) return;
  // The key always has eight digits, so that the file can be overwritten without truncating it.
  if (const auto file = create_file(*directory + std::string(kRotationFile), Privacy::internal)) {
    std::ignore = write_all(file->fd.get(), fmt::format("{:08x}\n", slot));
  }
}

}  // namespace gpuvane
