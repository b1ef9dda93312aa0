#pragma once

#include <string>

#include "host/procfs.h"
#include "launch/ledger/ledger.h"
#include "model/frame.h"
#include "model/reservation.h"

namespace gpuvane {

// The user and command behind an entry or a process. The command is read from /proc, because anything stored in the
// ledger could be forged.
Holder holder_of(const ReservationEntry& reservation, const ProcFs& processes);
Holder holder_of(const QueueEntry& queued, const ProcFs& processes);
Holder holder_of(const Process& process);

// "alice (pid 4242: python train.py)"
std::string describe(const Holder& holder);

}  // namespace gpuvane
