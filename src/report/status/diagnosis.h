#pragma once

// What `gpuvane doctor` prints, from a frame that has provenance.

#include <cstddef>
#include <span>
#include <string>

#include "model/frame.h"

namespace gpuvane {

// `absent` says what was looked for and not found.
std::string format_diagnosis(const Frame& frame, std::span<const std::string> absent, std::size_t width);
std::string format_diagnosis_json(const Frame& frame, std::span<const std::string> absent);

}  // namespace gpuvane
