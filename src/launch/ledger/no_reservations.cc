// For systems on which no launcher runs.

#include "launch/ledger/reservations.h"

namespace gpuvane {

LedgerView read_ledger_view(const Frame& /*frame*/) { return {}; }

}  // namespace gpuvane
