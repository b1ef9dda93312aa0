#pragma once

#include "base/file.h"

namespace gpuvane {

// Turns SIGINT, SIGTERM and SIGCHLD into a descriptor that can be polled. A process can have only one of these.
class Interrupts {
 public:
  // Each Ctrl-C raises the urgency by one. At 1 no more jobs are started, at 2 the running jobs are ended, and at 3 the
  // launcher exits without waiting for them. SIGTERM is seldom repeated, so it goes straight to 2.
  static constexpr int kEndJobs = 2;
  static constexpr int kLeave = 3;

  static Result<Interrupts> catch_signals();

  int descriptor() const { return read_end_.get(); }

  // Reads the signals that have come, and returns true if the urgency rose.
  bool receive();

  // A message that says what now happens to the running jobs, if there are any.
  std::optional<std::string> describe(std::size_t running) const;

  int urgency() const { return urgency_; }
  int last_signal() const { return last_signal_; }

 private:
  explicit Interrupts(Fd read_end) : read_end_(std::move(read_end)) {}

  Fd read_end_;
  int urgency_ = 0;
  int last_signal_ = 0;
};

}  // namespace gpuvane
