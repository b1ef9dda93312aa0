#pragma once

#include <algorithm>
#include <vector>

namespace gpuvane {

// Of an even number of values it takes the lower of the middle two, so that a step never yields a value halfway up.
// Of none it gives 0.
inline double median(std::vector<double> values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace gpuvane
