#pragma once

// How a document says which run it is about.

#include <string>
#include <string_view>

#include "analysis/summary.h"

namespace gpuvane {

inline constexpr std::size_t kLongestTitle = 110;

// The monitored command, or else `source`.
std::string run_title(const Summary& summary, std::string_view source);

// "8 × NVIDIA H100 80GB HBM3 · node1 · 2026-03-01 10:00:00 CET", or as much of it as is known.
std::string run_subtitle(const Summary& summary);

}  // namespace gpuvane
