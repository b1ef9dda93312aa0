#include "launch/sweep/journal/journal.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/text.h"

namespace gpuvane {

Result<Journal> Journal::open(const std::string& path, Access access) {
  // O_NONBLOCK keeps this from hanging if someone has put a FIFO at the path.
  return open_file(path, O_NOFOLLOW | O_NONBLOCK | (access == Access::read ? O_RDONLY : O_RDWR | O_APPEND))
      .map([&](Fd file) { return Journal(path, std::move(file)); });
}

Result<> Journal::append(std::string_view encoded) const {
  const ssize_t count = write(file_.get(), encoded.data(), encoded.size());
  if (count == std::ssize(encoded)) return {};
  const std::string why = errno_text(count < 0 ? errno : ENOSPC);
  return failure("cannot write {}: {}", printable(path_), why);
}

Result<> Journal::read_new(const std::function<Result<>(const JournalRecord&)>& take) {
  std::array<char, 16'384> buffer;
  for (;;) {
    const ssize_t count = pread(file_.get(), buffer.data(), buffer.size(), offset_);
    if (count == 0) return {};
    if (count < 0) {
      const std::string why = errno_text(errno);
      return failure("cannot read {}: {}", printable(path_), why);
    }
    offset_ += count;
    lines_.append({buffer.data(), static_cast<std::size_t>(count)});
    while (const auto line = lines_.next()) {
      const auto record = decode_message(*line);
      if (const auto taken = record ? take(*record) : Result<>(); !taken) {
        return bad_input("{}: {}", printable(path_), taken.error().message);
      }
    }
  }
}

}  // namespace gpuvane
