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

// All descriptors made here are closed on exec.
Result<Pipe> make_pipe(int flags = 0);
Result<Fd> open_file(const std::string& path, int flags);  // one that exists; file_creation.h makes them

// These retry after a signal. On failure the error is the errno, for callers that tell EPIPE or ENOSPC apart.
tl::expected<std::size_t, int> read_some(int fd, std::span<char> buffer);
tl::expected<void, int> write_all(int fd, std::string_view bytes);

// NFS tells of a full disk or quota only when a file is closed. This closes a copy of the descriptor.
tl::expected<void, int> deliver_writes(int fd);

// Fills the start of `buffer` with the next bytes of a stream and returns their number: 0 at the end.
using ByteSource = std::function<Result<std::size_t>(std::span<char> buffer)>;

// The first `limit` bytes of a file, or nothing if it cannot be read. Ignores the stated size, which /proc gives as 0.
// A short read counts as the end, which holds for regular files and for the small ones of /proc.
std::optional<std::string> read_file(const std::string& path, std::size_t limit);

// The value of an environment variable, unless it is unset or empty.
std::optional<std::string> environment(const char* name);

// An XDG base directory: the variable, or else its usual place under HOME.
std::optional<std::string> xdg_home(const char* variable, std::string_view under_home);

}  // namespace gpuvane
