#pragma once

// Encodes the readings that a page embeds for hovering and zooming.

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "report/charts/chart.h"

namespace gpuvane::html {

// A character or two for most numbers, and a few for a whole run of equal ones. html/series.js reads it.
//
// The text is a sequence of codes, each in digits of five bits from the lowest, where a sixth bit says that more
// follow; the digits are spelled in base64url. Code 0 is an unknown. Code 1 repeats the entry before, as often as the
// next code says. Any other is 2 plus the step from the last known number, zigzagged: 0, -1, 1, -2, 2, …
std::string pack(std::span<const std::optional<std::int64_t>> numbers);

// Returns JSON that is safe inside a <script> element. It has the finest resolution that fits into `most_bytes`, but is
// never coarser than the drawn charts.
std::string chart_data(const charts::ChartSet& set, std::size_t most_bytes);

}  // namespace gpuvane::html
