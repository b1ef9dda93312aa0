#pragma once

#include "model/frame.h"
#include "model/reservation.h"

namespace gpuvane {

// What launchers hold and wait for on the GPUs of a live frame, which should have processes. Nothing if the ledger
// cannot be read: then no launcher can use it either.
LedgerView read_ledger_view(const Frame& frame);

}  // namespace gpuvane
