#pragma once

#include "importers/import.h"
#include "recording/recording.h"

namespace gpuvane {

// Streams a recording or a log, whichever `source` turns out to hold. Errors and warnings do not name the file.
Result<RecordedRun> read_recording_or_log(const ByteSource& source, const ImportOptions& options, FrameSink& sink);

}  // namespace gpuvane
