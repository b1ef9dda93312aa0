#pragma once

// --sort orders the table of jobs by a metric, a parameter or one of the table's own figures.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "launch/sweep/journal/folder.h"
#include "options/options.h"
#include "report/sweep/submitted_table.h"

namespace gpuvane {

inline constexpr Option kSortOption{
    "sort", "NAME", "Sort the table by a metric, a parameter or duration_s; -NAME puts the largest first"};

// Refuses a `sort` that names nothing in the table of such a sweep.
Result<> check_sort(std::string_view sort, const Plan& plan, std::span<const std::string> metric_names);

// Sorts `jobs`, or every job if that is empty. Those that lack the value come last. An empty `sort` changes nothing.
Result<std::vector<JobNumber>> sort_jobs(const SweepFolder& folder, std::vector<JobNumber> jobs, std::string_view sort);

Result<> sort_submitted(std::vector<SubmittedRow>& rows, std::string_view sort);

}  // namespace gpuvane
