#pragma once

// The stored form of what --probe reports. It builds on no earlier record but for its texts, since most of its numbers
// change with every reading.

#include <memory>
#include <string>

#include "model/probe.h"
#include "recording/texts.h"

namespace gpuvane::recording {

// Returns the body of a probe record, and adds the records of its new texts to `out`.
std::string encode_probe_reports(const ProbeReports& reports, RecordWriter& out);

// A list of lines of which a name was lost with its chunk is left out, as a missing line would seem to hold nothing.
std::shared_ptr<const ProbeReports> read_probe_reports(ByteReader body, TextTable& texts);

}  // namespace gpuvane::recording
