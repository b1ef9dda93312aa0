#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <memory>

#include "base/thread.h"
#include "host/directory.h"
#include "host/procfs.h"
#include "process/message.h"
#include "stacks/memory_opener.h"
#include "stacks/memory_server.h"

// A request is the message "memory" with a pid. The answer is a descriptor, or else the end of the connection. The
// two ends may be of different releases, so the name and the request must not change.

namespace gpuvane {
namespace {

// A client waits longer than the server, so that it outlasts another client that says nothing.
constexpr timeval kServerPatience{.tv_sec = 1, .tv_usec = 0};
constexpr timeval kClientPatience{.tv_sec = 2, .tv_usec = 0};

class ServerAddress {
 public:
  explicit ServerAddress(int pid) {
    const std::string name = fmt::format("gpuvane-memory-{}-{}", pid, ProcFs("").start_ticks(pid).value_or(0));
    address_.sun_family = AF_UNIX;
    // An abstract name starts with a zero byte.
    name.copy(&address_.sun_path[1], name.size());
    size_ = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + name.size());
  }

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }
  socklen_t size() const { return size_; }

 private:
  sockaddr_un address_{};
  socklen_t size_;
};

void set_patience(int socket, const timeval& patience) {
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    setsockopt(socket, SOL_SOCKET, option, &patience, sizeof patience);
}

// Returns the pid at the other end if that is a process of our user that we can see, and otherwise 0.
int own_peer(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid() ? peer.pid : 0;
}

// An abstract name is open to the whole network namespace, and so to a container or sandbox that shares our network.
// The kernel would not let such a process at the job's memory, even though it has our uid.
bool shares_our_namespaces(int pid) {
  return std::ranges::all_of(std::array{"pid", "user"}, [&](const char* kind) {
    return read_link(fmt::format("/proc/{}/ns/{}", pid, kind).c_str()) ==
           read_link(fmt::format("/proc/self/ns/{}", kind).c_str());
  });
}

bool is_our_descendant(int pid) {
  const std::vector<int> ancestry = ProcFs("").ancestry(pid);
  return pid != getpid() && std::ranges::find(ancestry, getpid()) != ancestry.end();
}

void answer_request(const MessageChannel& client) {
  const int peer = own_peer(client.descriptor());
  if (peer == 0 || !shares_our_namespaces(peer)) return;
  set_patience(client.descriptor(), kServerPatience);
  // A request comes in one piece, and one read bounds what a client can make us hold.
  std::array<char, 64> buffer;
  const std::string_view line(buffer.data(), read_some(client.descriptor(), buffer).value_or(0));
  const Message request = decode_message(line.substr(0, line.find('\n'))).value_or(Message());
  const MessageFields fields(request);
  const int pid = fields.integer(1).value_or(0);
  if (fields.kind() != "memory" || !is_our_descendant(pid)) return;
  const auto memory = open_memory_directly(pid);
  // The pid may have gone to another process in the meantime.
  if (memory && is_our_descendant(pid)) client.send_descriptor(memory->get());
}

void answer_requests(const Fd& listener) {
  for (;;) {
    if (Fd client{accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
      answer_request(MessageChannel(std::move(client)));
    } else if (errno != EINTR) {
      std::this_thread::sleep_for(1s);  // descriptors or memory have run out
    }
  }
}

}  // namespace

void serve_memory_of_descendants() {
  const ServerAddress address(getpid());
  const auto listener = std::make_shared<Fd>(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!*listener || bind(listener->get(), address.get(), address.size()) != 0) return;
  if (listen(listener->get(), SOMAXCONN) != 0) return;

  // A thread starts with its creator's mask.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  // If the thread fails, the socket closes, and clients are refused.
  auto thread = start_thread([listener] { answer_requests(*listener); }, [](const Error& /*error*/) {});
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (thread) thread->detach();
}

Fd ask_for_memory(int server, int pid) {
  const ServerAddress address(server);
  const MessageChannel channel(Fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)));
  set_patience(channel.descriptor(), kClientPatience);
  if (connect(channel.descriptor(), address.get(), address.size()) != 0) return {};
  // Anyone can take an abstract name.
  if (own_peer(channel.descriptor()) != server || !channel.send({"memory", std::to_string(pid)})) return {};
  return channel.receive_descriptor();
}

Fd ask_ancestors_for_memory(int pid) {
  for (const int ancestor : ProcFs("").ancestry(pid)) {
    if (ancestor == pid) continue;
    if (Fd memory = ask_for_memory(ancestor, pid)) return memory;
  }
  return {};
}

}  // namespace gpuvane
