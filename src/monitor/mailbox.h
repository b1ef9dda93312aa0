#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/file.h"
#include "engine/mark_queue.h"
#include "model/run.h"
#include "monitor/mark_client.h"
#include "monitor/rank_marks.h"
#include "process/message.h"

namespace gpuvane {

// What can be posted to a running monitor. Each is one short line, which a pipe delivers whole.
//
// `stop` and `mark` (see mark_client.h) pass between different releases: a detached monitor outlives an upgrade, and
// the Python package is installed apart from the program. So these two keep the plain spelling that every release
// understands. Anything else is encoded as in process/message.h. The stop is a constant because a signal handler
// writes it.
inline constexpr std::string_view kStopMessage = "stop\n";
inline constexpr std::string_view kWakeMessage = "\n";  // only ends the wait
std::string exit_message(const CommandExit& exit);

// A pipe that is the only thing on which a monitor's main thread waits. Signal handlers, the sampling thread, the
// supervisor of a command, `gpuvane mark` and `gpuvane stop` all write to it.
class Mailbox {
 public:
  static Result<Mailbox> anonymous();

  // Makes a FIFO at `path`, which other processes of this user can write to for as long as the mailbox exists.
  static Result<Mailbox> named(const std::string& path);

  void post(std::string_view message) const { post_to(pipe_.write_end, message); }

  // The reading end, for polling along with other descriptors. It is readable when a message has come.
  const Fd& incoming() const { return pipe_.read_end; }

  // Makes `signal` post a stop from now on. Only one mailbox in a process can do this.
  void stop_on(int signal) const;

  // Handles the messages that have arrived; with `wait`, after waiting for one.
  void receive(bool wait);

  bool stop_requested() const { return stop_requested_; }
  const std::optional<CommandExit>& command_exit() const { return command_exit_; }
  const std::shared_ptr<MarkQueue>& marks() const { return marks_; }

 private:
  explicit Mailbox(Pipe pipe) : pipe_(std::move(pipe)) {}

  void handle(const Message& message);

  Pipe pipe_;
  LineBuffer lines_;
  bool stop_requested_ = false;
  std::optional<CommandExit> command_exit_;
  std::optional<int> marking_rank_;  // of the next mark, which comes in the same write
  RankMarks rank_marks_;
  std::shared_ptr<MarkQueue> marks_ = std::make_shared<MarkQueue>();
};

// Makes SIGINT and SIGTERM post a stop, and SIGHUP too unless it is ignored, as under nohup.
void stop_on_usual_signals(const Mailbox& mailbox);

}  // namespace gpuvane
