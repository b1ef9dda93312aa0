#pragma once

// The host's side of a job as a table and sentences of plain text. They are empty if no job was watched.

#include <string>
#include <vector>

#include "analysis/summary.h"
#include "text/table.h"

namespace gpuvane {

// A row for each group of equal processes.
Table job_process_table(const Summary& summary);

// Sentences on the job's use of the CPU and of host memory, and on its limits.
std::vector<std::string> job_remarks(const Summary& summary);

// Sentences on what could not be seen of the job.
std::vector<std::string> job_caveats(const Summary& summary);

}  // namespace gpuvane
