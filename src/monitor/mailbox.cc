#include "monitor/mailbox.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <utility>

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

// The plain spellings are tried first, because the name of a mark may look like an encoded message.
std::optional<Message> decode_mailbox_line(std::string_view line) {
  const auto words = split(line, ' ');
  if (words[0] == "stop") return Message{"stop"};
  if (words[0] != "mark") return decode_message(line);
  if (words.size() < 3) return std::nullopt;
  const std::string_view name = line.substr(words[0].size() + words[1].size() + 2);
  return Message{"mark", std::string(words[1]), std::string(name)};
}

}  // namespace

std::string exit_message(const CommandExit& exit) {
  return encode_message({"exit", std::to_string(exit.status), std::to_string(exit.run_time.count())});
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
    lines_.append({buffer.data(), count});
    while (const auto line = lines_.next()) {
      if (const auto message = decode_mailbox_line(*line)) handle(*message);
    }
  }
}

void Mailbox::handle(const Message& message) {
  const MessageFields fields(message);
  if (fields.kind() == "exit") {
    const Duration run_time(fields.integer<long>(2).value_or(0));
    command_exit_ = {fields.integer<std::uint8_t>(1).value_or(0), std::clamp(run_time, {}, kLongestRun)};
  }
  if (fields.kind() == "rank") marking_rank_ = fields.integer(1);
  if (fields.kind() == "mark") {
    // The mark has the sender's time, since the message may have waited in the pipe. A sender in another time
    // namespace may have a clock that is ahead of ours, so the time is capped at the present.
    const auto time = std::min(SteadyTime(Duration(fields.integer<long>(1).value_or(0))), system_clock().steady());
    const std::string name = printable(fields.text(2).substr(0, kLongestMark));
    if (const auto rank = std::exchange(marking_rank_, std::nullopt)) {
      for (const auto& mark : rank_marks_.add(*rank, name, time)) marks_->add(mark.name, mark.time);
    } else {
      marks_->add(name, time);
    }
  }
  stop_requested_ |= fields.kind() == "stop" || fields.kind() == "exit";
}

void stop_on_usual_signals(const Mailbox& mailbox) {
  // A script starts its background jobs with SIGINT ignored, yet `kill -INT` there is meant to stop us.
  mailbox.stop_on(SIGINT);
  mailbox.stop_on(SIGTERM);
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) mailbox.stop_on(SIGHUP);
}

}  // namespace gpuvane
