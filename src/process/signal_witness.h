#pragma once

#include <string_view>

#include "base/error.h"
#include "process/message.h"

namespace gpuvane {

inline constexpr std::string_view kSignalWitnessName = "signal-witness";

// Tells a signal that was sent to us alone from one that our whole process group got, as from Ctrl-C, `timeout`,
// systemd or Slurm. The kernel does not say which it was. So an idle process, the witness, stays in our group, and we
// ask it whether it got the signal too.
class SignalWitness {
 public:
  // The signals of interest must be blocked. The witness ends when this object is destroyed or our process ends.
  static Result<SignalWitness> start();

  // Whether the witness has had `signal` since it was last asked.
  bool received(int signal) const;

  // Makes the witness send us SIGCONT once the process `pid` is no longer stopped. Returns false if it cannot.
  bool continue_us_with(int pid) const;

 private:
  explicit SignalWitness(MessageChannel channel) : channel_(std::move(channel)) {}

  mutable MessageChannel channel_;  // receiving changes only its buffer
};

bool is_stopped(int pid);

// Takes `signal` if it is pending. It must be blocked.
bool take_pending(int signal);

}  // namespace gpuvane
