#include "stacks/python_images.h"

#include <fcntl.h>

#include <array>

#include "base/units.h"
#include "host/directory.h"
#include "process/message.h"

namespace gpuvane {
namespace {

constexpr std::size_t kMostImages = 8;

}  // namespace

// A line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH". A file is loaded, and not merely mapped, if the mapping
// of its start is executable or is followed by one that is.
void PythonImageCollector::add(std::string_view line) {
  const std::size_t slash = line.find('/');
  if (slash == std::string_view::npos || images_.starts.size() >= kMostImages) return;
  const std::string_view path = line.substr(slash);
  const std::string_view name = path.substr(path.rfind('/') + 1);
  const bool has_python_name = name.starts_with("python") || name.starts_with("libpython");
  if (path != program_ && !has_python_name) return;

  const std::string_view numbers = line.substr(0, slash);
  if (numbers.find("p 00000000 ") != std::string_view::npos) {
    path_ = path;
    start_ = parse_integer<Address>(numbers.substr(0, numbers.find('-')), 16).value_or(0);
  }
  if (path != path_ || numbers.find("xp ") == std::string_view::npos) return;
  images_.starts.insert(path == program_ ? images_.starts.begin() : images_.starts.end(), start_);
  images_.has_python_name |= has_python_name;
  path_.clear();
}

PythonImages find_python_images(int pid) {
  PythonImageCollector collector(read_link(fmt::format("/proc/{}/exe", pid).c_str()));
  const auto maps = open_file(fmt::format("/proc/{}/maps", pid), O_RDONLY);
  if (!maps) return {};
  // The list can be megabytes long.
  LineBuffer lines;
  std::array<char, 4096> buffer;
  while (const std::size_t count = read_some(maps->get(), buffer).value_or(0)) {
    lines.append({buffer.data(), count});
    while (const auto line = lines.next()) collector.add(*line);
  }
  return collector.images();
}

}  // namespace gpuvane
