#include "monitor/probe/probe_endpoint.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "base/text.h"
#include "host/state_directory.h"
#include "monitor/probe/probe_code.h"

namespace gpuvane {
namespace {

constexpr const char* kProbeVariable = "GPUVANE_PROBE";

// A probe reads twice in each interval, so that no frame is without a reading, but within these bounds.
constexpr Duration kShortestProbePeriod = 25ms;
constexpr Duration kLongestProbePeriod = 5s;

// The path of a socket has about 100 bytes, and an address is a line.
std::string parent_for_socket() {
  constexpr std::size_t kLongestParent = 75;
  const std::string parent = environment("TMPDIR").value_or("");
  return parent.starts_with('/') && parent.size() <= kLongestParent && parent.find('\n') == std::string::npos ? parent
                                                                                                              : "/tmp";
}

}  // namespace

ProbeEndpoint::ProbeEndpoint(Duration interval, bool wants_stacks, ProbeStart start)
    : wants_stacks_(wants_stacks), start_(start) {
  if (const auto opened = open(interval); !opened) {
    problem_ = "the probe could not be set up: " + opened.error().message;
    remove();
  }
}

Result<> ProbeEndpoint::open(Duration interval) {
  // The job's PYTHONPATH can outlive us. It must not name a folder in /tmp, which another user could then make anew.
  const auto code = state_directory().and_then(install_probe_code);
  if (!code) return propagate(code);

  std::string directory = parent_for_socket() + "/gpuvane-XXXXXX";
  if (mkdtemp(directory.data()) == nullptr) {
    const std::string why = errno_text(errno);
    return failure("cannot make a directory in {}: {}", printable(parent_for_socket()), why);
  }
  directory_ = directory;
  sockaddr_un name{};
  name.sun_family = AF_UNIX;
  socket_path().copy(name.sun_path, sizeof name.sun_path - 1);
  Fd socket(::socket(AF_UNIX, SOCK_DGRAM, 0));
  if (!socket || bind(socket.get(), reinterpret_cast<const sockaddr*>(&name), sizeof name) != 0)
    return failure("cannot make a socket: {}", errno_text(errno));
  fcntl(socket.get(), F_SETFD, FD_CLOEXEC);  // macOS has no SOCK_CLOEXEC

  socket_ = std::move(socket);
  code_folder_ = *code;
  const Duration period = std::clamp(interval / 2, kShortestProbePeriod, kLongestProbePeriod);
  address_ = fmt::format("{},{:d},{}", period / 1ms, wants_stacks_, socket_path());
  return {};
}

EnvironmentChanges ProbeEndpoint::environment() const {
  if (address_.empty()) return {};
  const auto before = [](const char* variable, const std::string& ours, char separator) {
    const auto inherited = gpuvane::environment(variable);
    return std::pair(variable, inherited ? ours + separator + *inherited : ours);
  };
  return {before("PYTHONPATH", code_folder_, ':'), before(kProbeVariable, address_, '\n')};
}

void ProbeEndpoint::remove() {
  if (directory_.empty()) return;
  unlink(socket_path().c_str());
  rmdir(directory_.c_str());
  directory_.clear();
}

}  // namespace gpuvane
