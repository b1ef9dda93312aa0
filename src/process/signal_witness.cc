#include "process/signal_witness.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "process/child.h"
#include "process/process_control.h"

namespace gpuvane {
namespace {

constexpr int kLongestAnswerMs = 1000;

int answer_questions(const Fd& socket) {
  // If the witness kept our name, `pkill gpuvane` would reach it as well as us. We would then conclude that the whole
  // group had the signal, and not pass it on to the command.
  constexpr std::string_view kName = "signal-witness";
  rename_process(kName);
  replace_command_line(kName);
  char signal = 0;
  while (read_some(socket.get(), {&signal, 1}).value_or(0) == 1) {
    if (!write_all(socket.get(), take_pending(signal) ? "y" : "n")) break;
  }
  return 0;
}

}  // namespace

bool take_pending(int signal) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  return take_signal(only, 0s) == signal;
}

Result<SignalWitness> SignalWitness::start() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) {
    return failure("cannot make a socket pair: {}", errno_text(errno));
  }
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  Fd ours(ends[0]);
  const Fd theirs(ends[1]);
  const auto child = fork_child([&] {
    ours.close();
    return answer_questions(theirs);
  });
  if (!child) return propagate(child);
  return SignalWitness(std::move(ours));
}

bool SignalWitness::received(int signal) const {
  char byte = static_cast<char>(signal);
  pollfd answer{socket_.get(), POLLIN, 0};
  return send(socket_.get(), &byte, 1, MSG_NOSIGNAL) == 1 && poll(&answer, 1, kLongestAnswerMs) == 1 &&
         read_some(socket_.get(), {&byte, 1}).value_or(0) == 1 && byte == 'y';
}

}  // namespace gpuvane
