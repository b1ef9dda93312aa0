#include "stacks/call_chain.h"

#include <algorithm>

namespace gpuvane {
namespace {

constexpr std::size_t kMostThreads = 4096;
// Python's default limit on recursion is 1,000 calls, and each may have a frame of the interpreter's own beside it.
constexpr std::size_t kMostFollowedFrames = 2048;
constexpr int kMostPasses = 8;

constexpr Address kSmallestPage = 4096;
constexpr std::size_t kFrameBytes = 128;
constexpr std::size_t kCallerBytes = 1024;

// New interpreters and threads are put at the head of their lists, so the main one is the last. A fork removes all
// threads but the one that made it.
std::optional<Address> last_in_list(const Memory& memory, Address head, std::uint32_t next) {
  Address last = 0;
  for (std::size_t step = 0; step <= kMostThreads; ++step) {
    const auto item = memory.value_at(last == 0 ? head : last + next);
    if (!item) break;
    if (*item == 0) return last;
    last = *item;
  }
  return std::nullopt;
}

class FrameReader {
 public:
  FrameReader(const Memory& memory, const PythonLayout& layout) : memory_(memory), layout_(layout) {}

  bool move_to(Address frame) {
    frame_ = frame;
    // The state is the last member that we need.
    const std::size_t size = std::min<std::size_t>(layout_.frame_state + 1, kFrameBytes);
    if (copy_.holds(frame, size)) return true;
    // From 3.11 on, a frame usually lies right after its callers, and one read gets them all.
    const Address before = layout_.minor_version >= 11 ? std::min<Address>(frame % kSmallestPage, kCallerBytes) : 0;
    copy_.fill(memory_, frame - before, before + size);
    return copy_.holds(frame, size);
  }

  Address previous() const { return member<Address>(layout_.frame_previous); }

  // Whether the frame is one that the interpreter puts in where C calls Python.
  bool is_entry() const { return layout_.minor_version >= 12 && state() >= 3; }

  // A frame keeps its contents after it has returned. Only 3.9 and 3.10 mark it.
  bool has_returned() const {
    return (layout_.minor_version == 9 && state() == 0) || (layout_.minor_version == 10 && state() != 0);
  }

  Call call() const {
    // 3.14 keeps flags in the lowest bits.
    const Address code = member<Address>(layout_.frame_code) & ~Address{3};
    if (layout_.minor_version >= 11) {
      const auto instruction = member<Address>(layout_.frame_instruction);
      return {code, static_cast<std::int64_t>(instruction - first_instruction(code))};
    }
    const std::int64_t position = member<std::int32_t>(layout_.frame_instruction);
    return {code, layout_.minor_version == 10 ? 2 * position : position};
  }

 private:
  template <typename T>
  T member(std::uint32_t offset) const {
    return copy_.value_at<T>(frame_ + offset);
  }

  Address first_instruction(Address code) const {
    const Address copy = layout_.code_copies == 0 ? 0 : member<std::uint32_t>(layout_.frame_copy);
    if (copy == 0) return code + layout_.code_instructions;
    // The array of copies starts with its size.
    const Address copies = memory_.value_at(code + layout_.code_copies).value_or(0);
    return memory_.value_at(copies + sizeof(Address) * (1 + copy)).value_or(0);
  }

  std::uint8_t state() const { return member<std::uint8_t>(layout_.frame_state); }

  const Memory& memory_;
  const PythonLayout& layout_;
  MemoryCopy<kCallerBytes + kFrameBytes> copy_;
  Address frame_ = 0;
};

}  // namespace

std::optional<Address> find_main_thread(const Memory& memory, const Interpreter& python) {
  const PythonLayout& layout = python.layout;
  const auto main = last_in_list(memory, python.runtime + layout.runtime_interpreters, layout.interpreter_next);
  if (!main || *main == 0) return main;
  return last_in_list(memory, *main + layout.interpreter_threads, layout.thread_next);
}

std::optional<CallChain> follow_calls(const Memory& memory, const PythonLayout& layout, Address thread) {
  FrameReader reader(memory, layout);
  auto frame = memory.value_at(thread + layout.thread_frame);
  if (frame && (layout.minor_version == 11 || layout.minor_version == 12))
    frame = memory.value_at(*frame + layout.c_frame_current);
  if (!frame) return std::nullopt;

  CallChain calls;
  // A loop among the frames comes back to the landmark, which moves on at each power of two.
  Address landmark = 0;
  for (std::size_t step = 1; *frame != 0 && step <= kMostFollowedFrames; ++step, frame = reader.previous()) {
    if (*frame == landmark || !reader.move_to(*frame)) return std::nullopt;
    if ((step & (step - 1)) == 0) landmark = *frame;
    if (calls.empty() && reader.has_returned()) {
      // A frame that was freed may have lost its caller, which must not look like a thread that runs nothing.
      if (reader.previous() == 0) return std::nullopt;
    } else if (!reader.is_entry()) {
      calls.push_back(reader.call());
    }
  }
  std::ranges::reverse(calls);
  return calls;
}

std::size_t count_common_calls(const CallChain& one, const CallChain& other) {
  const auto [mine, theirs] = std::ranges::mismatch(one, other);
  const bool has_moved_on = mine != one.end() && theirs != other.end() && mine->code == theirs->code;
  return static_cast<std::size_t>(mine - one.begin()) + (has_moved_on ? 1 : 0);
}

std::optional<CallChain> find_steady_calls(const Memory& memory, const PythonLayout& layout, Address thread) {
  std::optional<CallChain> deepest;
  std::optional<CallChain> before = follow_calls(memory, layout, thread);
  std::size_t common_before = 0;
  for (int pass = 2; pass <= kMostPasses; ++pass) {
    auto calls = follow_calls(memory, layout, thread);
    // Two passes are enough for a thread that stands still. One that runs needs three in a row, because in a tight loop
    // two can mix the same two moments.
    if (calls && calls == before && (pass == 2 || calls->empty())) return calls;
    const std::size_t common = calls && before ? count_common_calls(*before, *calls) : 0;
    const std::size_t steady = std::min(common, std::exchange(common_before, common));
    if (steady > 0 && steady == before->size()) return before;
    if (steady > (deepest ? deepest->size() : 0))
      deepest.emplace(before->begin(), before->begin() + static_cast<std::ptrdiff_t>(steady));
    before = std::move(calls);
  }
  return deepest;
}

}  // namespace gpuvane
