#pragma once

// Protects an engine that runs inside somebody else's program, which may fork or exit at any time.
//
// Every driver call first passes a barrier. A fork or an exit closes the barrier, so that no new call begins, and waits
// briefly for the calls under way. A forked child has none of the parent's threads, so ProcessLocal keeps it from
// using or destroying the objects that own them.

#include <cstdint>
#include <memory>
#include <utility>

namespace gpuvane {

// From now on a fork first waits, for a quarter of a second at most, until no driver call is under way. Otherwise the
// child could inherit a lock of the driver's or of libc's with nobody left to release it.
void guard_forks();

// From now on exit waits in the same way, and no driver call begins after it. Call this once the drivers are loaded:
// exit handlers run in reverse order, and this one must run before the drivers' own destructors.
void guard_exit();

// Waits until the barrier is open, and then marks the calling thread as being in a driver until this is destroyed.
class DriverCall {
 public:
  DriverCall();
  DriverCall(const DriverCall&) = delete;
  DriverCall& operator=(const DriverCall&) = delete;
  ~DriverCall();
};

// A number that is higher in a forked child than in its parent. It changes only after guard_forks().
std::uint64_t fork_generation();

// While this object lives, a forked child closes its copy of the descriptor. Open the descriptor and construct this
// within one DriverCall, so that no fork comes between the two.
class ClosedInChildren {
 public:
  explicit ClosedInChildren(int descriptor);
  ClosedInChildren(const ClosedInChildren&) = delete;
  ClosedInChildren& operator=(const ClosedInChildren&) = delete;
  ~ClosedInChildren();

 private:
  int descriptor_;
};

// Owns an object that has threads. A forked child has none of those threads, so in a child the object cannot be
// reached and is never destroyed.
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

  // Returns null in a forked child.
  std::shared_ptr<T> get() const { return is_inherited() ? nullptr : *owned_; }

 private:
  std::shared_ptr<T>* owned_;
  std::uint64_t generation_ = fork_generation();
};

}  // namespace gpuvane
