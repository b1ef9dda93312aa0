#pragma once

#include <string>
#include <vector>

#include "cli/command.h"
#include "launch/sweep/catalog.h"
#include "launch/sweep/folder.h"

namespace gpuvane {

enum class JobsFormat { text, csv, json };

inline constexpr Option kJobsFormatOption{"format", "text|csv|json", "The format of the table (default: text)"};

void read_jobs_format(OptionReader& options, JobsFormat& format);

// Opens a sweep, having asked Slurm about any jobs that are with it.
Result<SweepFolder> open_current(const std::string& directory, Journal::Access access);

// "0,1", "node3:0"
std::string describe_gpus(const JobStart& start);

// "exit 3", "out of GPU memory", "timed out"
std::string describe_ending(const JobEnd& end);

// A row for each of `jobs`, or for all if there are none.
std::string format_jobs(const std::string& name, const SweepFolder& folder, std::vector<JobNumber> jobs,
                        JobsFormat format);

// A row for each sweep. One that cannot be read is left out, with a warning.
std::string format_sweeps(const std::vector<CatalogEntry>& sweeps, JobsFormat format);

// "3 done, 1 failed, 6 pending"
std::string describe_counts(const SweepFolder& folder);

}  // namespace gpuvane
