#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/frame.h"
#include "model/reservation.h"
#include "text/table.h"

namespace gpuvane {

// The fields that a GPU's line shows.
inline constexpr FieldSet kStatusLineFields{Field::utilization_percent, Field::memory_used_mib, Field::memory_total_mib,
                                            Field::temperature_c,       Field::power_w,         Field::power_limit_w};

// The columns and cells of a GPU's line. The last column is for remarks, such as "lost" or "MIG".
std::vector<Table::Column> status_columns();
std::vector<std::string> status_row(const DeviceSample& gpu);

// For each GPU, the indented lines that go under its own: its fault, `extra` fields, MIG instances, processes and
// reservations.
std::vector<std::string> format_gpu_details(const Frame& frame, const LedgerView& ledger_view,
                                            std::span<const Field> extra, std::size_t width);

// An indented line for each job that waits.
std::string format_queue(const Frame& frame, const LedgerView& ledger_view, std::size_t width);

// A line for each GPU, and under it its details; then the jobs that wait. No line is wider than `width`.
std::string format_status(const Frame& frame, const LedgerView& ledger_view, std::span<const Field> extra,
                          std::size_t width);

}  // namespace gpuvane
