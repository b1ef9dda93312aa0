#include "tui/terminal/terminal.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/select.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>

namespace gpuvane::tui {
namespace {

// The alternate screen, no cursor, no wrapping, mouse reports in SGR form, and marks around pasted text.
constexpr std::string_view kEnterScreen = "\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[?1000h\x1b[?1006h\x1b[?2004h";
constexpr std::string_view kLeaveScreen = "\x1b[m\x1b[?2004l\x1b[?1006l\x1b[?1000l\x1b[?7h\x1b[?25h\x1b[?1049l";

constexpr std::array kFatalSignals{SIGHUP, SIGINT,  SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU,
                                   SIGILL, SIGTRAP, SIGABRT, SIGBUS,  SIGFPE,  SIGSEGV, SIGSYS};
constexpr std::array kScreenSignals{SIGWINCH, SIGTSTP, SIGCONT};

constexpr Duration kEscapePause = 40ms;
constexpr Size kUsualSize{80, 24};
constexpr Size kLargestSize{1000, 500};

// What the signal handlers need. They may run on any thread.
struct Shared {
  std::atomic<int> keyboard = -1;
  std::atomic<int> alarm = -1;
  std::atomic<bool> is_taken = false;
  termios found{};
  std::array<struct sigaction, NSIG> earlier_actions{};
};

constinit Shared shared;
constinit std::array<char, 65'536> spare_stack{};  // lets the handler run after a stack overflow

Fd open_keyboard() {
  return Fd(isatty(STDIN_FILENO) != 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                      : open("/dev/tty", O_RDONLY | O_CLOEXEC));
}

Size measure_terminal() {
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0) return kUsualSize;
  return {std::min<int>(size.ws_col, kLargestSize.width), std::min<int>(size.ws_row, kLargestSize.height)};
}

// This is safe in a signal handler. It waits only briefly for a terminal that takes no output, as over a dead
// connection, so that the program can still end.
void give_terminal_back() {
  if (!shared.is_taken.exchange(false)) return;
  tcflush(shared.keyboard, TCIFLUSH);  // or the shell would get the mouse reports that we have not read
  tcsetattr(shared.keyboard, TCSANOW, &shared.found);
  fd_set output;
  FD_ZERO(&output);
  FD_SET(STDOUT_FILENO, &output);
  timeval patience{.tv_sec = 2};
  if (select(STDOUT_FILENO + 1, nullptr, &output, nullptr, &patience) == 0) return;
  std::ignore = write_all(STDOUT_FILENO, kLeaveScreen);
}

void restore_action(int signal) { sigaction(signal, &shared.earlier_actions[signal], nullptr); }

void on_fatal_signal(int signal) {
  give_terminal_back();
  restore_action(signal);
  raise(signal);
}

void sound_alarm(int cause) {
  const int interrupted_errno = errno;
  const auto byte = static_cast<char>(cause);
  std::ignore = write(shared.alarm, &byte, 1);  // a full pipe wakes us as well
  errno = interrupted_errno;
}

// A signal that was ignored, as SIGHUP is under nohup, stays so.
void catch_signal(int signal, void (*handler)(int)) {
  struct sigaction& earlier = shared.earlier_actions[signal];
  sigaction(signal, nullptr, &earlier);
  if (earlier.sa_handler == SIG_IGN) return;
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART | SA_ONSTACK;
  sigfillset(&action.sa_mask);
  sigaction(signal, &action, nullptr);
}

void provide_spare_stack() {
  stack_t stack{};
  if (sigaltstack(nullptr, &stack) != 0 || (stack.ss_flags & SS_DISABLE) == 0) return;
  stack.ss_sp = spare_stack.data();
  stack.ss_size = spare_stack.size();
  stack.ss_flags = 0;
  sigaltstack(&stack, nullptr);
}

}  // namespace

bool Terminal::is_available() { return isatty(STDOUT_FILENO) != 0 && environment("TERM") != "dumb" && open_keyboard(); }

Result<std::unique_ptr<Terminal>> Terminal::take_over() {
  Fd keyboard = open_keyboard();
  if (!keyboard) return failure("cannot read keys from the terminal: {}", errno_text(errno));
  auto alarm = make_pipe(O_NONBLOCK);
  if (!alarm) return propagate(alarm);
  if (std::max(keyboard.get(), alarm->read_end.get()) >= FD_SETSIZE) return failure("too many files are open");
  return std::unique_ptr<Terminal>(new Terminal(std::move(keyboard), std::move(*alarm)));
}

Terminal::Terminal(Fd keyboard, Pipe alarm) : keyboard_(std::move(keyboard)), alarm_(std::move(alarm)) {
  shared.keyboard = keyboard_.get();
  shared.alarm = alarm_.write_end.get();
  provide_spare_stack();
  for (const int signal : kFatalSignals) catch_signal(signal, on_fatal_signal);
  for (const int signal : kScreenSignals) catch_signal(signal, sound_alarm);
  enter();
}

Terminal::~Terminal() {
  give_terminal_back();
  for (const int signal : kFatalSignals) restore_action(signal);
  for (const int signal : kScreenSignals) restore_action(signal);
}

bool Terminal::send(std::string_view bytes) { return !shared.is_taken || write_all(STDOUT_FILENO, bytes).has_value(); }

void Terminal::wake() const { std::ignore = write(alarm_.write_end.get(), "", 1); }

// This uses select(), because macOS cannot poll() a terminal.
Terminal::Events Terminal::wait(std::optional<Duration> longest) {
  if (decoder_.awaits_pause()) longest = kEscapePause;
  const Duration wait = std::max<Duration>(longest.value_or(0s), 0s);
  timeval timeout{static_cast<time_t>(wait / 1s), static_cast<suseconds_t>(wait % 1s / 1us)};
  fd_set ready;
  FD_ZERO(&ready);
  FD_SET(keyboard_.get(), &ready);
  FD_SET(alarm_.read_end.get(), &ready);
  const int count = select(std::max(keyboard_.get(), alarm_.read_end.get()) + 1, &ready, nullptr, nullptr,
                           longest ? &timeout : nullptr);

  Events events;
  if (count == 0 && decoder_.awaits_pause()) events.keys = {decoder_.take_escape()};
  if (count > 0 && FD_ISSET(keyboard_.get(), &ready)) {
    std::array<char, 4096> input{};
    const std::size_t length = read_some(keyboard_.get(), input).value_or(0);
    events.has_closed = length == 0;
    events.keys = decoder_.feed({input.data(), length});
  }
  if (count < 0 || FD_ISSET(alarm_.read_end.get(), &ready)) answer_signals(events);
  return events;
}

void Terminal::answer_signals(Events& events) {
  std::array<char, 256> causes{};
  const std::size_t count = read_some(alarm_.read_end.get(), causes).value_or(0);
  for (const char signal : std::span(causes).first(count)) {
    if (signal == SIGTSTP) suspend();
    if (signal == SIGTSTP || signal == SIGCONT) enter();
    if (signal == SIGWINCH) size_ = measure_terminal();
    events.lost_its_picture |= signal != 0;
  }
}

void Terminal::enter() {
  // In the background, tcdrain() stops the program until `fg`. So the modes that are saved next are those that the
  // shell sets for its commands, and not those of its prompt.
  tcdrain(keyboard_.get());
  if (!shared.is_taken) tcgetattr(keyboard_.get(), &shared.found);
  termios raw = shared.found;
  raw.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO | IEXTEN);
  raw.c_iflag &= ~static_cast<tcflag_t>(IXON);
  raw.c_cc[VMIN] = 1;
  raw.c_cc[VTIME] = 0;
  shared.is_taken = true;
  tcsetattr(keyboard_.get(), TCSANOW, &raw);
  send(kEnterScreen);
  size_ = measure_terminal();
}

void Terminal::suspend() {
  give_terminal_back();
  restore_action(SIGTSTP);
  raise(SIGTSTP);
  catch_signal(SIGTSTP, sound_alarm);
}

}  // namespace gpuvane::tui
