#include "backends/kernel/path.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "backends/call_observer.h"
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "host/directory.h"

namespace gpuvane::kernel {

Path Path::operator/(std::string_view name) const {
  Path child = *this;
  child.path_ += '/';
  child.path_ += name;
  return child;
}

bool Path::exists() const {
  struct stat found{};
  if (stat(actual().c_str(), &found) != 0) return false;
  note(S_ISDIR(found.st_mode) ? ReadLog::Entry::Kind::folder : ReadLog::Entry::Kind::unread_file);
  return true;
}

bool Path::may_read_and_write() const { return access(actual().c_str(), R_OK | W_OK) == 0; }

tl::expected<std::string, Status> Path::read() const {
  const Fd file(open(actual().c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  if (!file) {
    if (errno == ENOENT || errno == ENOTDIR) return tl::unexpected(Status::not_supported);
    return tl::unexpected(errno == EACCES ? Status::no_permission : Status::error);
  }
  std::array<char, 8192> buffer;
  const auto count = read_some(file.get(), buffer);
  CallObserver::note_return();
  // A failed read counts as a temporary error even if it is EPERM, which amdgpu returns while it resets or suspends.
  if (!count) return tl::unexpected(Status::error);
  std::string content(buffer.data(), *count);
  note(ReadLog::Entry::Kind::file, content);
  return content;
}

std::string Path::text() const { return std::string(trim(read().value_or(""))); }

Value Path::number(double per_unit) const {
  const auto content = read();
  if (!content) return Value::unknown(content.error());
  if (trim(*content).empty()) return Value::unknown(Status::no_data);
  const auto quantity = parse_quantity(trim(*content));
  // No counter or sensor needs more than 64 bits, and sums and products of those that fit stay finite.
  if (!quantity || std::abs(quantity->number) > 0x1p64) return Value::unknown(Status::error);
  return Value::known(quantity->number / per_unit);
}

std::vector<Path> Path::children() const {
  std::vector<Path> found;
  Directory directory(actual());
  while (const char* child = directory.next()) found.push_back(*this / child);
  std::ranges::sort(found, {}, [](const Path& child) { return std::pair(child.name().size(), child.name()); });
  return found;
}

std::vector<Path> Path::numbered(std::string_view prefix) const {
  std::vector<Path> found = children();
  std::erase_if(found, [&](const Path& child) {
    return !child.name().starts_with(prefix) || !parse_integer<unsigned>(child.name().substr(prefix.size()));
  });
  for (const Path& child : found) child.note(ReadLog::Entry::Kind::folder);
  return found;
}

void Path::note(ReadLog::Entry::Kind kind, std::string_view content) const {
  if (read_log_) read_log_->note(path_, {kind, std::string(content)});
}

}  // namespace gpuvane::kernel
