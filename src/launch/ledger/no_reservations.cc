// For systems on which no launcher runs.

#include "launch/ledger/reservations.h"

namespace gpuvane {

Bookings read_bookings(const Frame& /*frame*/) { return {}; }

}  // namespace gpuvane
