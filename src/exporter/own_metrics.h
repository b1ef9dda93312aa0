#pragma once

// The gpuvane_* metrics, which docs/fields.md lists. All are in base units.

#include <span>
#include <string>

#include "backends/backend.h"
#include "exporter/peak_tracker.h"
#include "exporter/settings.h"
#include "model/reservation.h"

namespace gpuvane::exporter {

Query own_metrics_query();

// `events` has one element for each of the frame's GPUs, in the same order.
void append_own_metrics(std::string& page, const ExportSettings& settings, const Frame& frame,
                        std::span<const IntervalEvents> events, const LedgerView& ledger_view);

}  // namespace gpuvane::exporter
