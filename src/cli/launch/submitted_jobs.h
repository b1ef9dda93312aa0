#pragma once

// What `gpuvane jobs` does with submitted jobs.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "report/sweep/submitted_table.h"

namespace gpuvane {

struct SubmittedSelection {
  std::vector<JobId> ids;  // oldest first
  // True if they were given by their ids. Then a job that an action does not suit is an error, or is acted on anyway.
  bool is_exact = false;
  std::string sort;  // as --sort takes it, or empty
};

// Gives nothing if the words are meant for a sweep.
Result<std::optional<SubmittedSelection>> select_submitted_jobs(std::span<const std::string> words);

// With the live figures of those that run.
std::vector<SubmittedRow> read_submitted_rows(std::span<const JobId> ids);

Result<int> print_submitted(const SubmittedSelection& selection, OutputFormat format);
Result<int> print_submitted_logs(const SubmittedSelection& selection, bool follows);
Result<int> cancel_submitted(const SubmittedSelection& selection);
Result<int> retry_submitted(const SubmittedSelection& selection);
Result<int> remove_submitted(const SubmittedSelection& selection);
Result<int> wait_for_and_print(const SubmittedSelection& selection, std::optional<Duration> timeout,
                               OutputFormat format);

}  // namespace gpuvane
