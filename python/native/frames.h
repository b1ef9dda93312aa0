#pragma once

#include <memory>

#include "model/frame.h"
#include "model/reservation.h"

namespace gpuvane::python {

// Python's objects are views of the engine's own frames, so that reading a value copies nothing else.
struct FrameView {
  std::shared_ptr<const Frame> frame;
  std::shared_ptr<const LedgerView> ledger_view;  // the reservations and the queue; null for the frames of a watch
  FieldSet shown = FieldSet::all_of_gpu();        // leaves out what was read only to judge health
};

}  // namespace gpuvane::python
