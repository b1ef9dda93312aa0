#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"

namespace gpuvane {

// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd() { close(); }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  void close();

 private:
  int fd_ = -1;
};

struct Pipe {
  Fd read_end;
  Fd write_end;
};

// Every descriptor that these functions open is closed on exec.
Result<Pipe> make_pipe(int flags = 0);
// Opens a file that already exists. To make a file, use base/file_creation.h.
Result<Fd> open_file(const std::string& path, int flags);

// These retry when a signal interrupts them. They fail with the errno, so that callers can recognise EPIPE or ENOSPC.
tl::expected<std::size_t, int> read_some(int fd, std::span<char> buffer);
tl::expected<void, int> write_all(int fd, std::string_view bytes);

// Reports a write error that the file system has deferred: NFS reports a full disk or quota only when a file is closed.
// This closes a duplicate of the descriptor, so `fd` stays open.
tl::expected<void, int> deliver_writes(int fd);

// Fills the start of `buffer` with the next bytes of a stream and returns how many there are, or 0 at the stream's end.
using ByteSource = std::function<Result<std::size_t>(std::span<char> buffer)>;

// Returns the first `limit` bytes of a file, or nothing if it cannot be read. It ignores the size that stat() reports,
// because /proc reports 0. It takes a short read as the end, which is right for regular files and small /proc files.
std::optional<std::string> read_file(const std::string& path, std::size_t limit);

// Returns the value of an environment variable, or nothing if the variable is unset or empty.
std::optional<std::string> environment(const char* name);

// Returns an XDG base directory: the value of `variable` if it is set, and otherwise $HOME/`under_home`.
std::optional<std::string> xdg_home(const char* variable, std::string_view under_home);

}  // namespace gpuvane
