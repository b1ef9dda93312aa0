#pragma once

// The ssh layer asks other hosts through the system's `ssh`, so that the user's keys, jump hosts and shared connections
// apply. Nothing is installed there and nothing listens: ssh starts /bin/sh, whatever the login shell is, and a script
// goes to its stdin. That stream then stays open and silent, and its end tells the far side to end.
//
// A Connection is one such call, and a Transcript makes replies of what comes back. ask.h gets one reply from each of
// many hosts. status_script.h and status_reply.h are the question and the answer about a host's GPUs, which
// host_status.h asks once and host_watch.h keeps asking.

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/file.h"
#include "base/time.h"
#include "ssh/transcript.h"

namespace gpuvane::ssh {

class Connection {
 public:
  // The script may use two functions. `run COMMAND…` runs a command that is killed if the connection ends, and
  // `end_reply` ends a reply. The connection does not outlive the thread that opens it.
  static Result<std::unique_ptr<Connection>> open(const std::string& host, std::string_view script);

  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  // Waits until something comes from one of the connections, or `alarm` can be read, and takes in what has come.
  static void wait_for_any(std::span<Connection* const> connections, Duration longest, int alarm = -1);

  std::optional<std::string> take_reply();
  const Transcript& transcript() const { return transcript_; }

  // Why no more replies will come. It is empty while they may.
  const std::string& error() const { return error_; }

  // "no answer in 5 s", with the far side's last message if it has one.
  std::string describe_silence(Duration silence) const;

 private:
  Connection(int pid, Fd input, Fd output, Fd messages);

  void read_output();
  void read_messages();
  void notice_exit();

  int pid_;  // 0 once it has been reaped
  Fd input_;
  Fd output_;
  Fd messages_;
  Transcript transcript_;
  bool has_replied_ = false;
  std::string error_;
};

// Raises the limit on open files, if that many connections need it and it may be raised.
void make_room_for_connections(std::size_t count);

}  // namespace gpuvane::ssh
