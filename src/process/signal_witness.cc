#include "process/signal_witness.h"

#include <unistd.h>

#include <csignal>
#include <thread>

#include "host/procfs.h"
#include "process/child.h"
#include "process/process_control.h"
#include "process/signal_set.h"

namespace gpuvane {
namespace {

constexpr Duration kLongestAnswer = 1s;
constexpr Duration kStopCheckPeriod = 100ms;

// The first pause also gives the parent the time to stop.
void continue_parent_with(int parent, int pid) {
  do std::this_thread::sleep_for(kStopCheckPeriod);
  while (is_stopped(pid) && getppid() == parent);
  if (getppid() == parent) kill(parent, SIGCONT);
}

int answer_questions(MessageChannel& channel) {
  // If the witness kept our name, `pkill gpuvane` would reach it as well as us. We would then conclude that the whole
  // group had the signal, and not pass it on to the command.
  rename_process(kSignalWitnessName);
  replace_command_line(kSignalWitnessName);
  while (const auto question = channel.receive()) {
    const MessageFields fields(*question);
    const int number = fields.integer(1).value_or(0);
    if (fields.kind() == "continue_with") {
      continue_parent_with(getppid(), number);
    } else if (!channel.send({take_pending(number) ? "yes" : "no"})) {
      break;
    }
  }
  return 0;
}

}  // namespace

bool is_stopped(int pid) { return ProcFs("").stat(pid).value_or(ProcessStat()).state == 'T'; }

bool take_pending(int signal) { return take_signal(signal_set({signal}), 0s) == signal; }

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
  return channel_.send({"received", std::to_string(signal)}) &&
         channel_.receive_within(kLongestAnswer) == Message{"yes"};
}

bool SignalWitness::continue_us_with(int pid) const { return channel_.send({"continue_with", std::to_string(pid)}); }

}  // namespace gpuvane
