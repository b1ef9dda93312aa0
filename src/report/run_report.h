#pragma once
// Turns a stored run into a report.
//
// This layer only lays out what the analysis has found, and returns text: it prints nothing. formats.h lists the
// formats. status/ shows single frames, summary/ a run of one host or of several, compare/ runs beside each other,
// groups/ and bench/ repeated runs, sweep/ the tables of jobs, usage/ who held which card, and trace/ every sample for
// Perfetto. charts/ reduces a run of any length to drawings, which html/ wraps in a page.
//
// A source may be a pipe, so how many hosts it has is known only at its end. Every host is therefore summarized as it
// comes, while the formats that hold every sample are streamed for the first host, and fail if a second one appears.

#include <functional>
#include <optional>
#include <string_view>

#include "analysis/fleet/fleet_summary.h"
#include "base/error.h"
#include "model/fleet.h"
#include "report/formats.h"

namespace gpuvane {

struct ReportRequest {
  OutputFormat format = OutputFormat::markdown;  // one of kReportFormats
  // Takes the report piece by piece. Returns false if nobody reads it any more, as after `| head`.
  std::function<Result<bool>(std::string_view text)> write;
  std::function<void(std::string_view message)> on_warning;
  // Whether to read the run to its end even if nobody reads the report, because checks need the summary.
  bool needs_summary = false;
  bool replaces_file = false;      // whether `write` destroys an earlier file
  bool is_brief = false;           // only for Markdown and JSON
  bool is_being_recorded = false;  // a host's run that has no end is then still going
};

// Returns the summary of each host, or nothing if the reading was cut short because nobody wanted the result.
Result<std::optional<FleetSummary>> write_report(const RunSource& source, const ReportRequest& request);

}  // namespace gpuvane
