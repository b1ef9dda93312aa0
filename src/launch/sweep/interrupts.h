#pragma once

#include "base/file.h"

namespace gpuvane {

// Turns SIGINT, SIGTERM and SIGCHLD into something to poll for. There can be one in a process.
class Interrupts {
 public:
  // How far each Ctrl-C goes; the first only stops the launching. SIGTERM, which is seldom repeated, takes the first
  // two steps at once.
  static constexpr int kEndJobs = 2;
  static constexpr int kLeave = 3;

  static Result<Interrupts> catch_signals();

  int descriptor() const { return read_end_.get(); }

  // Takes in the signals that have come. Whether the urgency rose.
  bool receive();

  // What now becomes of the running jobs, if there are any.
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
