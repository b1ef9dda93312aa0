#pragma once

// Finds the layout of a table that has no header, from the units and values in a sample of its rows.
//
// The result says how certain it is. The reader accepts a known layout silently, and an inferred one with a warning. It
// refuses a guess and shows it to the user, because reading free memory as used memory would give a wrong report.

#include <optional>

#include "base/error.h"
#include "importers/table/layout.h"
#include "importers/text/line_reader.h"

namespace gpuvane::importers {

// Used and free memory are each rounded to whole MiB, so their sum can vary by this much.
inline constexpr double kRoundingMib = 2;

enum class Certainty {
  known,     // the rows are those of the documented shell loop, or of gpuvane's own output
  inferred,  // the units and the values allow only one likely reading
  guessed,   // another reading is about as likely
};

struct InferredLayout {
  TableLayout layout;
  Certainty certainty = Certainty::guessed;
};

// Samples `line` and the lines after it, and gives nothing if they hold no table. `after_marker` says that a time
// marker came before `line`.
std::optional<InferredLayout> infer_layout(const Line& line, bool after_marker);

// The error that asks the user to check a guess and pass it as --columns. `header_fault` says why a header was not
// used, if there was one.
tl::unexpected<Error> ambiguous_columns(const TableLayout& guess, std::string_view header_fault = {});

}  // namespace gpuvane::importers
