#pragma once

// For an engine inside somebody else's program, which may fork or exit at any time.

#include <cstdint>
#include <memory>
#include <utility>

namespace gpuvane {

// From now on a fork first waits, for a quarter of a second at most, until no driver call is under way. Otherwise the
// child could inherit a lock of the driver's or of libc's with nobody left to release it.
void guard_forks();

// Likewise for exit, after which no driver call begins. Call it once the drivers are loaded: exit handlers run in
// reverse order, and this one must come before their destructors.
void guard_exit();

// Marks the calling thread as being in a driver, for as long as it lives.
class DriverCall {
 public:
  DriverCall();
  DriverCall(const DriverCall&) = delete;
  DriverCall& operator=(const DriverCall&) = delete;
  ~DriverCall();
};

// Differs in a child from what it was in the parent, once forks are guarded.
std::uint64_t fork_generation();

// Has a forked child close its copy of a descriptor, for as long as this lives. Open the descriptor and make this
// during one DriverCall, so that no fork comes between.
class ClosedInChildren {
 public:
  explicit ClosedInChildren(int descriptor);
  ClosedInChildren(const ClosedInChildren&) = delete;
  ClosedInChildren& operator=(const ClosedInChildren&) = delete;
  ~ClosedInChildren();

 private:
  int descriptor_;
};

// Owns something that has threads. A forked child has none of them, so there it is out of reach and never destroyed.
template <typename T>
class ProcessLocal {
 public:
  explicit ProcessLocal(std::shared_ptr<T> owned) : owned_(new std::shared_ptr<T>(std::move(owned))) {}
  ProcessLocal(ProcessLocal&& other) noexcept
      : owned_(std::exchange(other.owned_, nullptr)), generation_(other.generation_) {}
  ProcessLocal& operator=(ProcessLocal&&) = delete;
  ~ProcessLocal() {
    if (!is_inherited()) delete owned_;
  }

  bool is_inherited() const { return generation_ != fork_generation(); }

  // Null if it is inherited.
  std::shared_ptr<T> get() const { return is_inherited() ? nullptr : *owned_; }

 private:
  std::shared_ptr<T>* owned_;
  std::uint64_t generation_ = fork_generation();
};

}  // namespace gpuvane
