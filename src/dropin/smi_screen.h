#pragma once

// What nvidia-smi prints without a query. Scripts cut these texts up by line and by column, so the layout is exactly
// that of driver R590. The frames must have the devices' details.

#include <string>

#include "model/frame.h"

namespace gpuvane {

inline constexpr FieldSet kSmiScreenFields{
    Field::persistence_mode, Field::display_active,      Field::ecc_uncorrected_errors,
    Field::fan_percent,      Field::temperature_c,       Field::performance_state,
    Field::power_w,          Field::power_limit_w,       Field::memory_used_mib,
    Field::memory_total_mib, Field::utilization_percent, Field::compute_mode,
    Field::mig_mode};

// The tables of GPUs, MIG devices and processes. Without an NVIDIA card the title names neither NVIDIA nor CUDA,
// because installers search it for those words.
std::string format_smi_screen(const Frame& frame);

// What `nvidia-smi --version` prints.
std::string format_smi_versions(const Frame& frame);

}  // namespace gpuvane
