#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "backends/backend.h"
#include "backends/read_log.h"

namespace gpuvane::kernel {

// A path in /sys, /proc or /dev, below the platform's root. Everything that is read through it is noted in the read
// log, and so becomes part of a capture.
class Path {
 public:
  // Makes the path of the root directory itself.
  explicit Path(const Platform& platform) : root_(platform.root), read_log_(platform.read_log) {}

  Path operator/(std::string_view name) const;

  // Returns the path without the platform's root, as in "/sys/class/drm/card0". actual() includes the root.
  const std::string& shown() const { return path_; }
  std::string actual() const { return root_ + path_; }
  std::string_view name() const { return std::string_view(path_).substr(path_.rfind('/') + 1); }

  bool exists() const;

  // Asks without opening, which would wake a sleeping card. The answer takes a device cgroup into account.
  bool may_read_and_write() const;

  // Makes a single read() and never retries. A second read of gpu_metrics can give zeros, and some sensors answer
  // EAGAIN forever.
  tl::expected<std::string, Status> read() const;

  // Returns the trimmed content, or "" if the file cannot be read.
  std::string text() const;

  // Returns the number that the file starts with, divided by `per_unit`.
  Value number(double per_unit = 1) const;

  // Returns the entries of a directory, shorter names first, so that "card9" comes before "card10".
  std::vector<Path> children() const;

  // Returns the entries whose whole name is `prefix` followed by a number.
  std::vector<Path> numbered(std::string_view prefix) const;

  // Adds this path to the read log, for content that was read without this class.
  void note(ReadLog::Entry::Kind kind, std::string_view content = {}) const;

 private:
  std::string root_;
  std::shared_ptr<ReadLog> read_log_;
  std::string path_;
};

}  // namespace gpuvane::kernel
