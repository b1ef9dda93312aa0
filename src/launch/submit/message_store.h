#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "launch/ledger/range_locks.h"
#include "process/message.h"

namespace gpuvane {

// Messages in a file that exists only in memory. A forked child shares it, and can go on from wherever a kill stopped
// its parent: a message that was cut short is passed over.
class MessageStore {
 public:
  static Result<MessageStore> make();

  // Returns where the message lies.
  Result<ByteRange> add(const Message& message) const;
  std::optional<Message> read(ByteRange where) const;

  // Gives the message's memory back.
  void erase(ByteRange where) const;

  // From the oldest to the newest.
  void for_each(const std::function<void(ByteRange, const Message&)>& take) const;

 private:
  explicit MessageStore(Fd file) : file_(std::move(file)) {}

  Fd file_;
};

}  // namespace gpuvane
