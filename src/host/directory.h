#pragma once

#include <dirent.h>
#include <fcntl.h>

#include <memory>
#include <string>

namespace gpuvane {

// An open directory, to list and to look things up in. If it could not be opened, errno says why.
class Directory {
 public:
  explicit Directory(const std::string& path, int parent = AT_FDCWD);

  explicit operator bool() const { return stream_ != nullptr; }
  int fd() const { return dirfd(stream_.get()); }

  // Returns the next name that does not start with a dot, or null at the end. The name is valid until the next call.
  const char* next();

 private:
  struct Close {
    void operator()(DIR* stream) const { closedir(stream); }
  };

  std::unique_ptr<DIR, Close> stream_;
};

// Returns the target of a symbolic link. The result is empty if `path` is not a link or may not be read, and errno then
// says which.
std::string read_link(const char* path, int directory = AT_FDCWD);

}  // namespace gpuvane
