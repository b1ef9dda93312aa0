#pragma once

// A run's summary with its charts. docs/reports.md describes both documents.

#include <string>
#include <string_view>

#include "analysis/summary.h"
#include "report/charts/collector.h"

namespace gpuvane {

// `source` names the run if no command does: printable text, such as the name of its file.
std::string summary_html(const Summary& summary, const charts::RunSeries& series, std::string_view source);
std::string summary_svg(const Summary& summary, const charts::RunSeries& series, std::string_view source);

}  // namespace gpuvane
