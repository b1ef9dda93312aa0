#pragma once

#include <string>

#include "base/file.h"

namespace gpuvane {

// A socket in a directory, between processes of one user. The directory's path may be longer than a socket's can be.
class LocalSocket {
 public:
  static Result<LocalSocket> in(const std::string& directory, std::string name);

  // Replaces whatever has the name. Accepting from the result never blocks.
  Result<Fd> listen() const;

  // The result is closed if nobody listens, or another user does.
  Fd connect() const;

  void remove() const;

 private:
  LocalSocket(std::string path, Fd directory, std::string name)
      : path_(std::move(path)), directory_(std::move(directory)), name_(std::move(name)) {}

  std::string path_;  // of the directory
  Fd directory_;
  std::string name_;
};

// The result is closed if no process of this user waits.
Fd accept_client(const Fd& listener);

}  // namespace gpuvane
