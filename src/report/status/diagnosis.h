#pragma once

// What `gpuvane doctor` prints. The frame must have been sampled with its provenance.

#include <cstddef>
#include <span>
#include <string>

#include "model/frame.h"

namespace gpuvane {

// `absent` has a message for each driver or library that was looked for and not found.
std::string format_diagnosis(const Frame& frame, std::span<const std::string> absent, std::size_t width);
std::string format_diagnosis_json(const Frame& frame, std::span<const std::string> absent);

}  // namespace gpuvane
