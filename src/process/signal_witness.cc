#include "process/signal_witness.h"

#include <poll.h>

#include <csignal>

#include "process/child.h"
#include "process/process_control.h"

namespace gpuvane {
namespace {

constexpr int kLongestAnswerMs = 1000;

int answer_questions(MessageChannel& channel) {
  // If the witness kept our name, `pkill gpuvane` would reach it as well as us. We would then conclude that the whole
  // group had the signal, and not pass it on to the command.
  constexpr std::string_view kName = "signal-witness";
  rename_process(kName);
  replace_command_line(kName);
  while (const auto question = channel.receive()) {
    const int signal = MessageFields(*question).integer(1).value_or(0);
    if (!channel.send({take_pending(signal) ? "yes" : "no"})) break;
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
  auto ends = MessageChannel::make_pair();
  if (!ends) return propagate(ends);
  MessageChannel& ours = ends->first;
  const auto child = fork_child([&] {
    ours.close();
    return answer_questions(ends->second);
  });
  if (!child) return propagate(child);
  return SignalWitness(std::move(ours));
}

bool SignalWitness::received(int signal) const {
  pollfd answer{channel_.descriptor(), POLLIN, 0};
  return channel_.send({"received", std::to_string(signal)}) && poll(&answer, 1, kLongestAnswerMs) == 1 &&
         channel_.receive() == Message{"yes"};
}

}  // namespace gpuvane
