#pragma once

// The table of submitted jobs that `gpuvane jobs` prints.

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "launch/submit/live_use.h"
#include "report/formats.h"
#include "text/json_writer.h"

namespace gpuvane {

struct SubmittedRow {
  SubmittedJob job;
  std::optional<std::size_t> position;  // among this user's jobs that wait on this host, from 1
  std::string waiting_for;              // as in "j3 to succeed"
  LiveUse live;
};

// A row for each of `all` that is among `shown`, which must be sorted. The others count for positions.
std::vector<SubmittedRow> submitted_rows(std::span<const SubmittedJob> all, std::span<const JobId> shown);

std::vector<std::string> metric_names_of(std::span<const SubmittedRow> rows);

// A text table is cut to `width` columns.
std::string format_submitted(std::span<const SubmittedRow> rows, OutputFormat format, std::size_t width);

// The members of one element of "jobs".
void write_submitted(JsonWriter& json, const SubmittedRow& row);

// "Job j3 (train) failed: exit 1"
std::string describe_submitted_end(const SubmittedJob& job);

}  // namespace gpuvane
