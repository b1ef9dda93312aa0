#pragma once

// The layout of rows that have no header.

#include <optional>

#include "base/error.h"
#include "importers/table/layout.h"
#include "importers/text/line_reader.h"

namespace gpuvane::importers {

// Used and free memory are each rounded, so that their sum wavers by this much.
inline constexpr double kRoundingMib = 2;

enum class Certainty {
  known,     // the shell loop's or gpuvane's own
  inferred,  // units and data leave one likely reading
  guessed,
};

struct Inference {
  Layout layout;
  Certainty certainty = Certainty::guessed;
};

// From `line` and those after it. `after_marker` tells that a line with the round's time came before.
std::optional<Inference> infer_layout(const Line& line, bool after_marker);

tl::unexpected<Error> ambiguous_columns(const Layout& guess);

}  // namespace gpuvane::importers
