#pragma once

#include "base/error.h"
#include "base/file.h"

namespace gpuvane {

// Tells a signal that was sent to us alone from one that our whole process group got, as from Ctrl-C, `timeout`,
// systemd or Slurm. The kernel does not say which it was. So an idle process, the witness, stays in our group, and we
// ask it whether it got the signal too.
class SignalWitness {
 public:
  // The signals of interest must be blocked. The witness ends when this object is destroyed or our process ends.
  static Result<SignalWitness> start();

  // Whether the witness has had `signal` since it was last asked.
  bool received(int signal) const;

 private:
  explicit SignalWitness(Fd socket) : socket_(std::move(socket)) {}

  Fd socket_;
};

// Takes `signal` if it is pending. It must be blocked.
bool take_pending(int signal);

}  // namespace gpuvane
