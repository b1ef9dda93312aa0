#include "launch/submit/message_store.h"

#include <fcntl.h>
#include <linux/falloc.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace gpuvane {
namespace {

// Memory is given back only in whole pages, so no two messages share one.
off_t round_up_to_page(off_t offset) {
  const off_t page = sysconf(_SC_PAGESIZE);
  return (offset + page - 1) / page * page;
}

}  // namespace

Result<MessageStore> MessageStore::make() {
  constexpr unsigned kCloseOnExec = 1;  // MFD_CLOEXEC; glibc 2.17 has neither it nor the function
  Fd file(static_cast<int>(syscall(SYS_memfd_create, "submitted-jobs", kCloseOnExec)));
  if (!file) return failure("cannot make a file in memory: {}", errno_text(errno));
  return MessageStore(std::move(file));
}

Result<ByteRange> MessageStore::add(const Message& message) const {
  const std::string line = encode_message(message);
  const off_t start = round_up_to_page(lseek(file_.get(), 0, SEEK_END));
  const ssize_t count = pwrite(file_.get(), line.data(), line.size(), start);
  if (count != std::ssize(line))
    return failure("cannot keep the job in memory: {}", errno_text(count < 0 ? errno : ENOMEM));
  return ByteRange{static_cast<std::uint64_t>(start), line.size()};
}

std::optional<Message> MessageStore::read(ByteRange where) const {
  std::string line(where.length, '\0');
  const ssize_t count = pread(file_.get(), line.data(), line.size(), static_cast<off_t>(where.start));
  if (count != std::ssize(line) || !line.ends_with('\n')) return std::nullopt;
  line.pop_back();
  return decode_message(line);
}

void MessageStore::erase(ByteRange where) const {
  fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(where.start),
            round_up_to_page(static_cast<off_t>(where.length)));
}

void MessageStore::for_each(const std::function<void(ByteRange, const Message&)>& take) const {
  std::array<char, 4096> buffer;
  std::optional<std::uint64_t> start;
  for (off_t at = 0; (at = lseek(file_.get(), at, SEEK_DATA)) >= 0;) {
    const ssize_t count = pread(file_.get(), buffer.data(), buffer.size(), at);
    if (count <= 0) return;
    for (const char c : std::span(buffer).first(count)) {
      const auto position = static_cast<std::uint64_t>(at++);
      if (c == '@') start = position;
      if (c != '\n' || !start) continue;
      const ByteRange where{*start, position + 1 - *start};
      start.reset();
      if (const auto message = read(where)) take(where, *message);
    }
  }
}

}  // namespace gpuvane
