#pragma once

#include <cstddef>
#include <string>

#include "analysis/findings/finding.h"
#include "report/charts/collector.h"

namespace gpuvane {

// An item of a page's <ol class="findings">, with a link to its place in the charts.
std::string finding_item(const Finding& finding, std::size_t number, const charts::RunSeries& series);

}  // namespace gpuvane
