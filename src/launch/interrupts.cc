#include "launch/interrupts.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>

#include "base/text.h"

namespace gpuvane {
namespace {

std::atomic<int> interrupt_pipe = -1;

void post_signal(int signal) {
  const int saved = errno;
  const auto byte = static_cast<char>(signal);
  std::ignore = write(interrupt_pipe, &byte, 1);
  errno = saved;
}

}  // namespace

Result<Interrupts> Interrupts::catch_signals() {
  auto pipe = make_pipe(O_NONBLOCK);
  if (!pipe) return propagate(pipe);
  static Fd write_end;
  write_end = std::move(pipe->write_end);
  interrupt_pipe = write_end.get();
  struct sigaction action{};
  action.sa_handler = post_signal;
  action.sa_flags = SA_RESTART | SA_NOCLDSTOP;
  for (const int signal : {SIGINT, SIGTERM, SIGCHLD}) sigaction(signal, &action, nullptr);
  return Interrupts(std::move(pipe->read_end));
}

bool Interrupts::receive() {
  const int before = urgency_;
  std::array<char, 256> signals;
  for (std::size_t count = signals.size(); count == signals.size();) {
    count = read_some(read_end_.get(), signals).value_or(0);
    for (const char signal : std::span(signals).first(count)) {
      if (signal == SIGCHLD) continue;
      urgency_ = signal == SIGINT ? urgency_ + 1 : std::max(urgency_, kEndJobs);
      last_signal_ = static_cast<unsigned char>(signal);
    }
  }
  return urgency_ > before;
}

std::optional<std::string> Interrupts::describe(std::size_t running) const {
  if (running == 0 || urgency_ >= kLeave) return std::nullopt;
  const std::string jobs = count_of(running, "running job");
  if (urgency_ == kEndJobs) return "ending " + jobs;
  return fmt::format("starting no more jobs, and waiting for {}; another Ctrl-C ends them", jobs);
}

}  // namespace gpuvane
