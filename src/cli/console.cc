#include "cli/console.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>
#include <exception>

#include "base/file.h"
#include "base/thread.h"
#include "cli/command.h"
#include "process/signal_set.h"

namespace gpuvane {

void prepare_streams() {
  // An empty handler is used because exec resets it, whereas a command that we start would inherit SIG_IGN.
  for (const int signal : {SIGPIPE, SIGXFSZ}) {
    if (std::signal(signal, [](int) {}) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  // open() gives the lowest free descriptor, so this fills each standard one that is closed.
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDONLY | O_CLOEXEC);
  }
}

void say(std::string_view message) {
  // A failure to write to stderr cannot be reported anywhere.
  std::ignore = write_all(STDERR_FILENO, fmt::format("gpuvane: {}\n", message));
}

void warn(std::string_view message) { say(fmt::format("warning: {}", message)); }

Result<bool> write_output(int fd, std::string_view text, std::string_view name) {
  const auto written = write_all(fd, text);
  // A terminal that has hung up gives EIO.
  if (written || written.error() == EPIPE || (written.error() == EIO && lseek(fd, 0, SEEK_CUR) < 0))
    return written.has_value();
  return failure("cannot write {}: {}", name, errno_text(written.error()));
}

Result<bool> deliver_output(int fd, std::string_view text, std::string_view name) {
  auto written = write_output(fd, text, name);
  if (!written.value_or(false)) return written;
  const auto delivered = deliver_writes(fd);
  if (!delivered) return failure("cannot write {}: {}", name, errno_text(delivered.error()));
  return true;
}

Result<int> print(std::string_view text) {
  return deliver_output(STDOUT_FILENO, text).map([](bool /*delivered*/) { return kSuccess; });
}

std::size_t output_width(int stream) {
  constexpr std::size_t kNarrowest = 40;
  winsize size{};
  if (ioctl(stream, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return 80;
  return std::max<std::size_t>(size.ws_col, kNarrowest);
}

void pass_on_interrupt(bool was_signalled) {
  const auto terminal = open_file("/dev/tty", O_RDONLY);
  const bool is_in_foreground = terminal && tcgetpgrp(terminal->get()) == getpgrp();
  if (getsid(0) == getpid() || !(was_signalled || is_in_foreground)) return;
  std::signal(SIGINT, SIG_DFL);
  const sigset_t interrupt = signal_set({SIGINT});
  pthread_sigmask(SIG_UNBLOCK, &interrupt, nullptr);
  raise(SIGINT);
}

int conclude(const std::function<Result<int>()>& body) {
  const Result<int> status = catch_exceptions(body);
  if (status) return *status;
  say(status.error().message);
  return status.error().kind == Error::Kind::bad_input ? kBadUsage : kFailure;
}

}  // namespace gpuvane
