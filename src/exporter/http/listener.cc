#include "exporter/http/listener.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cerrno>
#include <memory>

#include "base/units.h"

namespace gpuvane::exporter {
namespace {

void set_option(const Fd& socket, int level, int option, int value) {
  setsockopt(socket.get(), level, option, &value, sizeof value);
}

tl::expected<Fd, int> adopt_socket(int fd) {
  if (fd < 0) return tl::unexpected(errno);
  fcntl(fd, F_SETFD, FD_CLOEXEC);
  fcntl(fd, F_SETFL, O_NONBLOCK);
  return Fd(fd);
}

tl::expected<Fd, int> listen_at(const addrinfo& candidate) {
  auto listener = adopt_socket(socket(candidate.ai_family, candidate.ai_socktype, candidate.ai_protocol));
  if (!listener) return listener;
  set_option(*listener, SOL_SOCKET, SO_REUSEADDR, 1);
  if (candidate.ai_family == AF_INET6) set_option(*listener, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  if (bind(listener->get(), candidate.ai_addr, candidate.ai_addrlen) != 0 || listen(listener->get(), SOMAXCONN) != 0)
    return tl::unexpected(errno);
  return listener;
}

}  // namespace

Result<Address> Address::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  const auto port =
      colon == std::string_view::npos ? std::nullopt : parse_integer<std::uint16_t>(text.substr(colon + 1));
  std::string_view host = text.substr(0, colon);
  const bool is_bracketed = host.starts_with('[') && host.ends_with(']');
  if (port.value_or(0) == 0 || (!is_bracketed && host.find(':') != std::string_view::npos))
    return bad_input("'{}' is not an address; write 127.0.0.1:9400, [::1]:9400 or :9400", printable(text));
  if (is_bracketed) host = host.substr(1, host.size() - 2);
  return Address{printable(host), *port};
}

std::string Address::text() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port) : fmt::format("[{}]:{}", host, port);
}

Result<Fd> listen_on(const Address& address) {
  // IPv6's wildcard address accepts IPv4 too, but the kernel may have no IPv6.
  if (address.host.empty()) {
    auto both = listen_on({"::", address.port});
    return both ? std::move(both) : listen_on({"0.0.0.0", address.port});
  }
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int code = getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found))
    return bad_input("cannot listen on {}: {}", address.text(), gai_strerror(code));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  int error = 0;
  for (const addrinfo* candidate = found; candidate != nullptr && error != EADDRINUSE; candidate = candidate->ai_next) {
    auto listener = listen_at(*candidate);
    if (listener) return std::move(*listener);
    error = listener.error();
  }
  return failure("cannot listen on {}: {}. Choose another with --address", address.text(), errno_text(error));
}

tl::expected<Fd, int> accept_from(const Fd& listener) {
  auto connection = adopt_socket(accept(listener.get(), nullptr, nullptr));
  if (connection) set_option(*connection, IPPROTO_TCP, TCP_NODELAY, 1);
  return connection;
}

}  // namespace gpuvane::exporter
