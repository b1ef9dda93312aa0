#include "launch/submit/local_socket.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>

#include "base/text.h"

namespace gpuvane {
namespace {

sockaddr_un socket_address(const Fd& directory, const std::string& name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format_to_n(address.sun_path, sizeof address.sun_path - 1, "/proc/self/fd/{}/{}", directory.get(), name);
  return address;
}

Fd if_peer_is_ours(Fd connection) {
  ucred peer{};
  socklen_t size = sizeof peer;
  const bool is_ours =
      getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
  return is_ours ? std::move(connection) : Fd();
}

}  // namespace

Result<LocalSocket> LocalSocket::in(const std::string& directory, std::string name) {
  return open_file(directory, O_RDONLY | O_DIRECTORY).map([&](Fd opened) {
    return LocalSocket(directory, std::move(opened), std::move(name));
  });
}

Result<Fd> LocalSocket::listen() const {
  remove();
  Fd listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const sockaddr_un address = socket_address(directory_, name_);
  // On Linux, the file that bind() makes has the socket's own mode.
  if (listener && fchmod(listener.get(), S_IRUSR | S_IWUSR) == 0 &&
      bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
      ::listen(listener.get(), SOMAXCONN) == 0)
    return listener;
  const std::string why = errno_text(errno);
  return failure("cannot make a socket in {}: {}; set XDG_STATE_HOME to a directory on a local disk", printable(path_),
                 why);
}

Fd LocalSocket::connect() const {
  Fd connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  // Without this, a listener that has been stopped could keep us for ever.
  const timeval longest{.tv_sec = 10, .tv_usec = 0};
  setsockopt(connection.get(), SOL_SOCKET, SO_SNDTIMEO, &longest, sizeof longest);
  const sockaddr_un address = socket_address(directory_, name_);
  if (::connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) return {};
  return if_peer_is_ours(std::move(connection));
}

void LocalSocket::remove() const { unlinkat(directory_.get(), name_.c_str(), 0); }

Fd accept_client(const Fd& listener) {
  return if_peer_is_ours(Fd(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)));
}

}  // namespace gpuvane
