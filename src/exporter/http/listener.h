#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "base/file.h"

namespace gpuvane::exporter {

struct Address {
  std::string host = "127.0.0.1";  // empty for every interface
  int port = 9400;

  // "host:9400", "[::1]:9400" or ":9400"
  static Result<Address> parse(std::string_view text);
  std::string text() const;
};

// A socket that listens and does not block.
Result<Fd> listen_on(const Address& address);

// One that does not block either. The error is the errno.
tl::expected<Fd, int> accept_from(const Fd& listener);

}  // namespace gpuvane::exporter
