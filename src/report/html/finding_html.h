#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "analysis/findings/finding.h"
#include "report/charts/collector.h"

namespace gpuvane {

// An item of a page's <ol class="findings">, with a link to its place in the charts.
std::string finding_item(const Finding& finding, std::size_t number, const charts::RunSeries& series);

// A list of such items. Any in `folded_html` follow it, hidden under `folded_title`.
std::string finding_list(const std::string& open_html, const std::string& folded_html, std::string_view folded_title);

}  // namespace gpuvane
