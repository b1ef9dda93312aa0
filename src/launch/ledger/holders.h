#pragma once

#include <string>

#include "launch/ledger/ledger.h"
#include "model/frame.h"
#include "model/reservation.h"

namespace gpuvane {

// Who is behind an entry. There are no label files to trust: the command is that of the process itself.
Holder holder_of(const Claim& claim);
Holder holder_of(const Ticket& ticket);
Holder holder_of(const Process& process);

// "alice (pid 4242: python train.py)"
std::string describe(const Holder& holder);

}  // namespace gpuvane
