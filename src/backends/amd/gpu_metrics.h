#pragma once

#include <string_view>

#include "model/metrics.h"

namespace gpuvane::amd {

// Decodes the firmware's table, as the kernel's kgd_pp_interface.h lays it out. A field that the table lacks is
// absent, and so is every field of a version that is not known.
Metrics parse_gpu_metrics(std::string_view table, unsigned device_id);

bool is_table_of_an_apu(std::string_view table);

}  // namespace gpuvane::amd
