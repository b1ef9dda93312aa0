#pragma once

#include <string>

#include "backends/read_log.h"
#include "base/error.h"
#include "model/frame.h"

namespace gpuvane {

// Creates the folder, or accepts an empty one.
Result<> prepare_capture(const std::string& folder);

// Saves what was read as a tree for GPUVANE_SYSROOT, with nothing that names a person or a particular card.
Result<> save_capture(const std::string& folder, ReadLog::Entries entries, const Frame& frame);

}  // namespace gpuvane
