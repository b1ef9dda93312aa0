#pragma once

// The tools whose tables have headings of their own, which must not be guessed at: dmon's "mem" is a load, amd-smi's
// may be a temperature, and rocm-smi's "GPU ID" is a model number.

#include <span>
#include <string_view>

#include "importers/columns/column_profile.h"
#include "importers/columns/known_names.h"

namespace gpuvane::importers {

struct Dialect {
  bool (*recognises)(std::span<const std::string_view> headings);
  std::span<const Heading> headings;

  // A heading that the tool does not write may be a wrapper's time or host. Otherwise it gives a column to skip.
  TableColumn column_at(std::span<const std::string_view> header, std::size_t position) const;
};

// Null for any other header.
const Dialect* find_dialect(std::span<const std::string_view> headings);

// Skips the columns whose cells are no readings, and finds from the cells the units that the headings leave open.
void settle_dialect_columns(const Cells& headings, std::span<const ColumnProfile> cells, TableLayout& layout);

bool is_dmon_header(std::span<const std::string_view> headings);

}  // namespace gpuvane::importers
