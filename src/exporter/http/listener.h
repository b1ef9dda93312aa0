#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "base/file.h"

namespace gpuvane::exporter {

struct Address {
  std::string host = "127.0.0.1";  // empty for every interface
  int port = 9400;

  // Accepts "host:9400", "[::1]:9400" and ":9400".
  static Result<Address> parse(std::string_view text);
  std::string text() const;
};

// Gives a non-blocking socket that listens on the address.
Result<Fd> listen_on(const Address& address);

// Gives the next connection, which is non-blocking too. The error is the errno.
tl::expected<Fd, int> accept_from(const Fd& listener);

}  // namespace gpuvane::exporter
