#pragma once

#include "importers/import.h"
#include "importers/runs/host_router.h"
#include "recording/recording.h"

namespace gpuvane {

// Streams a recording or a log, whichever `source` turns out to hold, and stops as soon as the router has failed.
// Errors and warnings do not name the file.
Result<RecordedRun> route_recording_or_log(const ByteSource& source, const ImportOptions& options, HostRouter& router);

// The same for a consumer that takes one machine. A log of several hosts is refused.
Result<RecordedRun> read_recording_or_log(const ByteSource& source, const ImportOptions& options, FrameSink& sink);

}  // namespace gpuvane
