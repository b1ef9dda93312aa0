#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "stacks/stack_decoder.h"

namespace gpuvane {

// Memory that starts at address 0, and counts what is asked of it.
class SavedMemory final : public Memory {
 public:
  // Endless memory repeats, so that no wild pointer or length in it is stopped by an unmapped page.
  explicit SavedMemory(std::string_view bytes, bool is_endless = false) : bytes_(bytes), is_endless_(is_endless) {}

  std::size_t read(Address address, std::span<char> buffer) const override {
    ++reads_;
    bytes_asked_ += buffer.size();
    if (!is_endless_ || bytes_.empty())
      return address < bytes_.size() ? bytes_.copy(buffer.data(), buffer.size(), address) : 0;
    for (std::size_t done = 0; done < buffer.size();)
      done += bytes_.copy(buffer.data() + done, buffer.size() - done, (address + done) % bytes_.size());
    return buffer.size();
  }

  // Whether a live process would have answered all the reads so far within about a second.
  bool was_cheap() const { return reads_ < 250'000 && bytes_asked_ < 200'000'000; }
  std::size_t reads() const { return reads_; }

 private:
  std::string_view bytes_;
  bool is_endless_;
  mutable std::size_t reads_ = 0;
  mutable std::size_t bytes_asked_ = 0;
};

// Does what StackReader does, for a process whose program is at address 0.
inline Result<Stack> stack_in(const Memory& memory) {
  const auto python = find_interpreter(memory, std::array<Address, 1>{});
  if (!python) return propagate(python);
  return *python ? StackDecoder(**python).main_thread(memory) : Stack();
}

}  // namespace gpuvane
