#pragma once

#include <string>

#include "base/error.h"
#include "base/time.h"
#include "recording/compressed_frames.h"

namespace gpuvane::tui {

// Writes the frames as a new recording in the working directory, named after `now`, and returns what to tell the user.
// Only the user may read the file, because it holds command lines. `period` is the time between the frames.
Result<std::string> save_history(CompressedFrameBuffer& history, const std::string& host, Duration period,
                                 WallTime now);

}  // namespace gpuvane::tui
