#pragma once
// The options of the commands that read recordings and logs.

#include <vector>

#include "cli/command.h"
#include "importers/runs/run_reader.h"
#include "report/formats.h"

namespace gpuvane {

// A command's own options, followed by those that read_options() takes.
std::vector<Option> with_read_options(std::vector<Option> own);

// The result prints warnings and a progress bar on stderr.
ReadOptions read_options(OptionReader& options);

inline constexpr Option kBriefOption{"brief", "", "Give only the verdicts, causes and lines, in under 40 lines"};

// The format of a report, of which --brief allows only some.
Result<OutputFormat> choose_report_format(const Arguments& arguments);

}  // namespace gpuvane
