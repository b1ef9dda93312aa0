#pragma once

#include <map>
#include <optional>

#include "base/error.h"
#include "model/stack.h"
#include "stacks/call_chain.h"

namespace gpuvane {

// Makes stacks from the memory of one interpreter. Its work is bounded whatever that memory holds.
class StackDecoder {
 public:
  explicit StackDecoder(const Interpreter& python) : python_(python) {}

  // The stack is empty while the thread runs no Python code.
  Result<Stack> main_thread(const Memory& memory);

 private:
  // A call and what its code object points to, by which we notice other code at the same address.
  struct Place {
    Call call;
    Address file = 0;
    Address name = 0;
    Address lines = 0;
    int first_line = 0;

    friend auto operator<=>(const Place&, const Place&) = default;
  };

  std::optional<Stack> try_main_thread(const Memory& memory, bool may_shorten);
  // Gives a frame for each of the innermost calls.
  std::optional<Stack> decode_calls(const Memory& memory, const CallChain& calls);
  std::optional<Place> read_place(const Memory& memory, const Call& call) const;
  std::optional<StackFrame> decode(const Memory& memory, const Place& place, std::size_t& table_bytes_left) const;

  Interpreter python_;
  std::map<Place, StackFrame> known_;  // the frames of the last stack, most of which will be in the next
};

}  // namespace gpuvane
