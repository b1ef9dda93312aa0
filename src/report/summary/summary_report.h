#pragma once

#include <string>

#include "analysis/summary.h"
#include "text/json_writer.h"

namespace gpuvane {

// The summary of one host's run. docs/formats.md describes both forms.
std::string summary_markdown(const Summary& summary);
std::string summary_json(const Summary& summary);

// The lines with which every summary starts.
std::string summary_heading(std::optional<Duration> duration, std::uint64_t samples, std::string_view gpus);

void write_summary_members(JsonWriter& json, const Summary& summary);

// The members of one of the JSON's `findings`.
void write_finding(JsonWriter& json, const Finding& finding);

}  // namespace gpuvane
