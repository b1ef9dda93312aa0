#include "base/file.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>

#include "base/system.h"
#include "base/text.h"

namespace gpuvane {

void Fd::close() {
  if (fd_ >= 0) ::close(std::exchange(fd_, -1));
}

Result<Pipe> make_pipe(int flags) {
  std::array<int, 2> ends{};
  if (!open_pipe(ends, flags)) return failure("cannot make a pipe: {}", errno_text(errno));
  return Pipe{Fd(ends[0]), Fd(ends[1])};
}

Result<Fd> open_file(const std::string& path, int flags) {
  const int fd = open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY);
  if (fd >= 0) return Fd(fd);
  const std::string why = errno_text(errno);
  return bad_input("cannot {} {}: {}", (flags & O_ACCMODE) == O_RDONLY ? "read" : "write", printable(path), why);
}

tl::expected<std::size_t, int> read_some(int fd, std::span<char> buffer) {
  for (;;) {
    const ssize_t count = read(fd, buffer.data(), buffer.size());
    if (count >= 0) return static_cast<std::size_t>(count);
    if (errno != EINTR) return tl::unexpected(errno);
  }
}

tl::expected<void, int> write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(fd, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno == EAGAIN) {  // another program may have left our terminal or pipe non-blocking
      pollfd writable{fd, POLLOUT, 0};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return tl::unexpected(errno);
    }
  }
  return {};
}

tl::expected<void, int> deliver_writes(int fd) {
  const int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
  if (copy >= 0 && close(copy) != 0 && errno != EINTR) return tl::unexpected(errno);
  return {};
}

std::optional<std::string> read_file(const std::string& path, std::size_t limit) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  if (!file) return std::nullopt;
  std::string content;
  std::array<char, 4096> buffer;
  while (content.size() < limit) {
    const std::size_t wanted = std::min(buffer.size(), limit - content.size());
    const auto count = read_some(file.get(), std::span(buffer).first(wanted));
    if (!count) return std::nullopt;
    content.append(buffer.data(), *count);
    if (*count < wanted) break;
  }
  return content;
}

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<std::string> xdg_home(const char* variable, std::string_view under_home) {
  if (auto chosen = environment(variable)) return chosen;
  const auto home = environment("HOME");
  return home ? std::optional(fmt::format("{}/{}", *home, under_home)) : std::nullopt;
}

}  // namespace gpuvane
