#pragma once

// The --margin option of `bench` and `compare`.

#include <string_view>

#include "base/units.h"
#include "options/options.h"

namespace gpuvane {

inline constexpr Option kMarginOption{"margin", "PCT", "Count a change of up to this much as the same (default: 2)"};

inline Result<double> parse_margin_percent(std::string_view text) {
  const auto margin = parse_quantity(text);
  if (margin && (margin->unit.empty() || margin->unit == "%") && margin->number >= 0 && margin->number < 100)
    return margin->number;
  return bad_input("'{}' is not a percentage from 0 to under 100", printable(text));
}

}  // namespace gpuvane
