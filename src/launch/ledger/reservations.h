#pragma once

#include "model/frame.h"
#include "model/reservation.h"

namespace gpuvane {

// The reservations and the waiting jobs on the GPUs of a live frame, which should include processes. The view is empty
// if the ledger cannot be read, since no launcher can use it then either.
LedgerView read_ledger_view(const Frame& frame);

}  // namespace gpuvane
