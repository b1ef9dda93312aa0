#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "analysis/synthetic_job.h"

namespace gpuvane {

inline LineMemory at_line(int line, double mib, std::uint64_t blocks = 1) { return {in_script(line), mib, blocks}; }

inline std::shared_ptr<const std::vector<LineMemory>> listing_of(std::vector<LineMemory> lines) {
  std::ranges::stable_sort(lines, std::greater(), &LineMemory::mib);
  return std::make_shared<const std::vector<LineMemory>>(std::move(lines));
}

inline std::string word_of(const Finding& finding, std::string_view key) {
  return std::ranges::find(finding.text_figures, key, &TextFigure::key)->text.value_or("null");
}

}  // namespace gpuvane
