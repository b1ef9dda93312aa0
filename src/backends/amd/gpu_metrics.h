#pragma once

#include <string_view>

#include "model/metrics.h"

namespace gpuvane::amd {

// Decodes the firmware's gpu_metrics table, whose layouts the kernel's kgd_pp_interface.h defines. A field that the
// table lacks is absent from the result, and a table of an unknown version gives no fields.
Metrics parse_gpu_metrics(std::string_view table, unsigned device_id);

bool is_table_of_an_apu(std::string_view table);

}  // namespace gpuvane::amd
