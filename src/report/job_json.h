#pragma once

// The host's side of a job in JSON. docs/formats.md describes both objects.

#include "analysis/summary.h"
#include "text/json_writer.h"

namespace gpuvane {

// The members of a sample's "job".
void write_job_members(JsonWriter& json, const JobSample& job);

// The members of a summary's "job".
void write_job_members(JsonWriter& json, const JobSummary& job);

}  // namespace gpuvane
