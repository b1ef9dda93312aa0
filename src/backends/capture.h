#pragma once

#include <string>

#include "backends/read_log.h"
#include "base/error.h"
#include "model/frame.h"

namespace gpuvane {

// Creates the folder for a capture. An existing folder is accepted only if it is empty.
Result<> prepare_capture(const std::string& folder);

// Saves the files that were read as a tree that GPUVANE_SYSROOT can replay. It leaves out everything that would
// identify a person or a particular card.
Result<> save_capture(const std::string& folder, ReadLog::Entries entries, const Frame& frame);

}  // namespace gpuvane
