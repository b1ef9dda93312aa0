#pragma once

// The one way in which gpuvane's own processes tell each other things: over a socket, a pipe or a monitor's FIFO, and
// through a sweep's journal.
//
// A message is a kind and some fields, each of which may hold any bytes. It is written as one line: '@', the kind and
// the fields separated by tabs, and a newline. Within a field, '%', '@' and control characters become %XX. So '@' only
// ever starts a message, and a reader can find the next one after a message that was cut short.
//
// Journals are stored in this encoding, so it must never change.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/file.h"
#include "base/units.h"

namespace gpuvane {

// Its kind, and then its fields.
using Message = std::vector<std::string>;

// A message with a field for each item.
template <typename Range>
Message list_message(std::string kind, const Range& items) {
  Message message{std::move(kind)};
  for (const auto& item : items) message.push_back(fmt::to_string(item));
  return message;
}

// The line, with its newline.
std::string encode_message(const Message& message);

// `line` is without its newline. Whatever comes before its last '@' is ignored, and a line without one gives nothing.
std::optional<Message> decode_message(std::string_view line);

// Reads a message by position, where the kind is at 0. A field that is missing reads as empty, so that a writer of
// another version may have more fields or fewer. The message must outlive this.
class MessageFields {
 public:
  explicit MessageFields(const Message& message) : message_(message) {}

  std::string_view kind() const { return text(0); }

  std::string_view text(std::size_t position) const {
    return position < message_.size() ? std::string_view(message_[position]) : "";
  }

  template <typename Integer = int>
  std::optional<Integer> integer(std::size_t position) const {
    return parse_integer<Integer>(text(position));
  }

  // All the fields that are integers, as list_message() wrote them.
  std::vector<int> integers() const;

 private:
  const Message& message_;
};

// These pass an error on to another process. The second gives nothing for a message of any other kind.
Message error_message(const Error& error);
std::optional<Error> error_in(const Message& message);

// Puts lines together from the pieces in which a stream arrives.
class LineBuffer {
 public:
  void append(std::string_view bytes);

  // The next complete line, without its newline.
  std::optional<std::string> next();

 private:
  std::string bytes_;
  std::size_t taken_ = 0;     // the bytes before this have been returned
  std::size_t searched_ = 0;  // there is no newline between `taken_` and this
};

// One end of a two-way connection between a process and its child. The descriptor is closed on exec.
class MessageChannel {
 public:
  static Result<std::pair<MessageChannel, MessageChannel>> make_pair();

  // Takes over the descriptor of an end that was inherited.
  explicit MessageChannel(Fd socket) : socket_(std::move(socket)) {}

  // Returns false if the other end has been closed. It never raises SIGPIPE.
  bool send(const Message& message) const;

  // Waits for the next message. Gives nothing once the other end has been closed.
  std::optional<Message> receive();

  // The same, but it also gives nothing if no message comes in time.
  std::optional<Message> receive_within(Duration longest);

  // Whether a receive has found that the other end is closed.
  bool is_closed() const { return is_closed_; }

  // These pass a descriptor. It must not be sent while a message is under way in the same direction, whose reader would
  // discard it. The result is empty once the other end has been closed.
  bool send_descriptor(int descriptor) const;
  Fd receive_descriptor() const;

  void close() { socket_.close(); }
  int descriptor() const { return socket_.get(); }

 private:
  std::optional<Message> receive_before(std::optional<SteadyTime> deadline);

  Fd socket_;
  LineBuffer lines_;
  bool is_closed_ = false;
};

}  // namespace gpuvane
