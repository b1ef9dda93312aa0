#pragma once

// What comes back from one ssh call. A login may print anything, so our script first writes kStartLine on both streams,
// and whatever came before it is skipped. It then ends each reply with kEndLine on stdout. A script that fails writes
// no such line: it exits, and the reason is on stderr.

#include <cstddef>
#include <deque>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace gpuvane::ssh {

inline constexpr std::string_view kStartLine = "@gpuvane start\n";
// `gpuvane send-status` of any version writes this, so it never changes.
inline constexpr std::string_view kEndLine = "@gpuvane end\n";

inline constexpr std::size_t kLongestReplyMib = 32;

// Takes the two streams in pieces of any size, and keeps a bounded part of them.
class Transcript {
 public:
  // Fails if a reply is too long.
  Result<> add_output(std::string_view bytes);
  void add_messages(std::string_view bytes);

  // The oldest reply that has not been taken.
  std::optional<std::string> take_reply();

  // Whether the login succeeded and the script began.
  bool has_started() const { return has_started_; }

  // The last thing that ssh or the script said, as one printable line. It may be empty.
  std::string last_message() const;

  // Whether the server closed the connection before the login, as sshd does when many arrive at once.
  bool was_turned_away() const;
  bool was_denied() const;

 private:
  bool has_started_ = false;
  std::string unfinished_;
  std::deque<std::string> replies_;
  std::string messages_;
};

}  // namespace gpuvane::ssh
