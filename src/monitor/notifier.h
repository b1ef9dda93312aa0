#pragma once

// Runs the user's --notify command, once for each event, with the event on its stdin.
//
// The commands are run by a process of its own, the notifier, so that one which is slow holds up nothing. It is started
// before the monitor and adopts its commands' orphans, so none of them is taken for a process of the job. It has its
// own session, so Ctrl-C does not reach them, and what they print goes to stderr, since stdout is the job's.

#include <optional>
#include <string>

#include "engine/access.h"
#include "process/message.h"

namespace gpuvane {

// After the run, the commands that are left have this long in all, and the notifier a little more to end them.
inline constexpr Duration kLongestLastNotice = 10s;
inline constexpr Duration kLongestNotifierEnd = kLongestLastNotice + 2s;

class Notifier {
 public:
  // What becomes of the processes that a command leaves in the background. Under a keeper they must not stay, as they
  // would hold the job's reservation.
  enum class Leftovers { stay, end };

  // If `line` is empty, or no process can be started, which `warn` is told, the result does nothing. `warn` is also
  // called in the notifier, for a command that fails. Call this before any thread has started.
  static Notifier start(const std::string& line, Leftovers leftovers, const OnMessage& warn);

  explicit operator bool() const { return channel_.has_value(); }

  // These return at once, and may be called in a forked child too. Only the first end counts, so that a supervisor can
  // send one in case its monitor has not.
  void send_finding(const std::string& event) { send({"finding", event}); }
  void send_end(const std::string& event) { send({"end", event}); }

  // Waits for the commands. After `longest`, or at SIGINT or SIGTERM, they go on without us until their time is up.
  void finish(Duration longest = kLongestNotifierEnd);

 private:
  void send(const Message& message);

  std::optional<MessageChannel> channel_;
  bool has_sent_ = false;
};

}  // namespace gpuvane
