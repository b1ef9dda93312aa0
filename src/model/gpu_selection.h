#pragma once

#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/error.h"
#include "model/frame.h"

namespace gpuvane {

// Formats ascending indices as in "0, 2, 4-7". Four or more consecutive indices become a range.
std::string format_indices(std::span<const int> indices);

// The argument of --gpus: indices, ranges and UUID prefixes, as in "0,2", "0-3" or "GPU-8a1f", or "all".
class GpuSelection {
 public:
  // Selects every GPU.
  GpuSelection() = default;

  static Result<GpuSelection> parse(std::string_view text);

  bool selects_all() const { return terms_.empty(); }
  bool selects(const Device& device) const;

  // Whether the selection names its GPUs by index alone, and each index is below `count`.
  bool has_only_indices_below(std::size_t count) const;

  // Returns the selected indices in ascending order. Fails unless each index or UUID prefix matches exactly one device.
  Result<std::vector<int>> resolve(std::span<const Device> devices) const;

 private:
  using Term = std::variant<int, std::string>;  // an index, or the start of a UUID

  static bool matches(const Term& term, const Device& device);

  std::vector<Term> terms_;
};

}  // namespace gpuvane
