#include "launch/sweep/keeper/port.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>

#include "launch/random.h"

namespace gpuvane {
namespace {

// These lie below PyTorch's own 29400 and 29500, and below the ports that the kernel gives to outgoing connections,
// one of which could otherwise take the port before the job has opened it.
constexpr int kFirstJobPort = 20'000;
constexpr int kJobPorts = 9'000;

// A name in the abstract namespace has one holder at a time, ends with that holder, and is seen by exactly those who
// share our ports. The error is the errno.
tl::expected<Fd, int> reserve_port(int port) {
  Fd holder(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const std::string name = fmt::format("{}gpuvane-port-{}", '\0', port);
  sockaddr_un address{.sun_family = AF_UNIX};
  name.copy(address.sun_path, name.size());
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + name.size());
  if (!holder || bind(holder.get(), reinterpret_cast<const sockaddr*>(&address), size) != 0)
    return tl::unexpected(errno);
  return holder;
}

// Without SO_REUSEADDR this also sees a connection that has just closed, which would stop a job that does not set it.
template <typename Address>
bool is_address_taken(int family, const Address& address) {
  const Fd probe(socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  return probe && bind(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 &&
         errno == EADDRINUSE;
}

bool is_port_taken(int port) {
  const in_port_t number = htons(static_cast<in_port_t>(port));
  return is_address_taken(AF_INET, sockaddr_in{.sin_family = AF_INET, .sin_port = number}) ||
         is_address_taken(AF_INET6, sockaddr_in6{.sin6_family = AF_INET6, .sin6_port = number});
}

}  // namespace

Result<Fd> fill_in_port(std::vector<std::string>& arguments) {
  const auto has_mark = [](const std::string& word) { return word.find(kPortMark) != std::string::npos; };
  if (std::ranges::none_of(arguments, has_mark)) return Fd();
  const int offset = static_cast<int>(random_below(kJobPorts));
  for (int tried = 0; tried < kJobPorts; ++tried) {
    const int port = kFirstJobPort + (offset + tried) % kJobPorts;
    auto reservation = reserve_port(port);
    if (!reservation && reservation.error() != EADDRINUSE)
      return failure("cannot reserve a port for {{port}}: {}", errno_text(reservation.error()));
    if (!reservation || is_port_taken(port)) continue;
    for (std::string& word : arguments) {
      while (has_mark(word)) word.replace(word.find(kPortMark), kPortMark.size(), std::to_string(port));
    }
    return std::move(*reservation);
  }
  return failure("no port from {} to {} is free for {{port}}", kFirstJobPort, kFirstJobPort + kJobPorts - 1);
}

}  // namespace gpuvane
