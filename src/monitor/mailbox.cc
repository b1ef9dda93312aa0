#include "monitor/mailbox.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>

#include "base/text.h"
#include "base/units.h"
#include "model/stored_limits.h"

namespace gpuvane {
namespace {

std::atomic<int> signal_mailbox = -1;

void post_stop(int /*signal*/) {
  const int saved = errno;
  std::ignore = write(signal_mailbox, kStopMessage.data(),
                      kStopMessage.size());  // NOLINT(bugprone-suspicious-stringview-data-usage)
  errno = saved;
}

}  // namespace

std::string exit_message(const CommandExit& exit) {
  return fmt::format("exit {} {}\n", exit.status, exit.run_time.count());
}

Result<Mailbox> Mailbox::anonymous() {
  return make_pipe(O_NONBLOCK).map([](Pipe pipe) { return Mailbox(std::move(pipe)); });
}

Result<Mailbox> Mailbox::named(const std::string& path) {
  if (mkfifo(path.c_str(), 0600) != 0) {
    const std::string why = errno_text(errno);
    return failure("cannot make {}: {}", printable(path), why);
  }
  auto read_end = open_file(path, O_RDONLY | O_NONBLOCK);
  if (!read_end) return propagate(read_end);
  auto write_end = open_file(path, O_WRONLY | O_NONBLOCK);
  if (!write_end) return propagate(write_end);
  return Mailbox({std::move(*read_end), std::move(*write_end)});
}

void Mailbox::stop_on(int signal) const {
  // The handler gets a copy of the descriptor that is never closed. Otherwise a late signal could write into another
  // file that has since been given the same number.
  if (signal_mailbox < 0) signal_mailbox = fcntl(pipe_.write_end.get(), F_DUPFD_CLOEXEC, 0);
  struct sigaction action{};
  action.sa_handler = post_stop;
  action.sa_flags = SA_RESTART;
  sigaction(signal, &action, nullptr);
}

void Mailbox::receive(bool wait) {
  pollfd readable{pipe_.read_end.get(), POLLIN, 0};
  if (wait) poll(&readable, 1, -1);
  std::array<char, 4096> buffer;
  while (const std::size_t count = read_some(readable.fd, buffer).value_or(0)) {
    unfinished_line_.append(buffer.data(), count);
    const auto lines = split(unfinished_line_, '\n');
    for (std::size_t i = 0; i + 1 < lines.size(); ++i) handle(lines[i]);
    unfinished_line_ = std::string(lines.back());
  }
}

void Mailbox::handle(std::string_view line) {
  const auto words = split(line, ' ');
  if (words[0] == "exit" && words.size() == 3) {
    const Duration run_time(parse_integer<long>(words[2]).value_or(0));
    command_exit_ = {parse_integer<std::uint8_t>(words[1]).value_or(0), std::clamp(run_time, {}, kLongestRun)};
  }
  if (words[0] == "mark" && words.size() > 2) {
    // The sender's time, since the message may have waited; but its clock may be another namespace's.
    const SteadyTime time(Duration(parse_integer<long>(words[1]).value_or(0)));
    const std::string_view name = line.substr(words[0].size() + words[1].size() + 2, kLongestMark);
    marks_->add(printable(name), std::min(time, system_clock().steady()));
  }
  stop_requested_ |= words[0] == "stop" || words[0] == "exit";
}

void stop_on_usual_signals(const Mailbox& mailbox) {
  // A script starts its background jobs with SIGINT ignored, yet `kill -INT` there is meant to stop us.
  mailbox.stop_on(SIGINT);
  mailbox.stop_on(SIGTERM);
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) mailbox.stop_on(SIGHUP);
}

}  // namespace gpuvane
