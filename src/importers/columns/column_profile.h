#pragma once

// Classifies the cells in a sample of rows, column by column. These profiles are the evidence from which corrections.h
// and inferred_layout.h decide what each column holds.

#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "importers/text/split_cells.h"
#include "importers/text/timestamp.h"

namespace gpuvane::importers {

// The order matters: from `pstate` on the kinds are measurements, and those after `number` have a unit.
enum class CellKind {
  placeholder,
  text,
  time,  // a time that is not just a number
  uuid,
  pci,
  state,
  pstate,
  mask,
  number,  // without a unit
  percent,
  size,
  power,
  frequency,
  temperature,
};

CellKind kind_of(std::string_view cell);
constexpr bool is_measurement(CellKind kind) { return kind >= CellKind::pstate; }

// Whether the cells are more like a sample than like a title, a header or a message.
bool look_like_data(const Cells& cells);

struct ColumnProfile {
  CellKind kind = CellKind::placeholder;  // the most common kind among the cells that are not placeholders
  Cells cells;
  std::vector<double> numbers;  // one for each cell, in the field's unit; NaN for a cell that is no number

  // Whether the cells are bare numbers, none of which is above `highest`.
  bool never_above(double highest) const;
  // Whether any cell is a value or a placeholder of such a column.
  bool can_be(const TableColumn& column) const;

  // Whether at least 80% of the numbers satisfy `holds`. A few damaged rows must not decide what a column is.
  template <typename Predicate>
  bool mostly(Predicate holds) const {
    std::size_t known = 0;
    std::size_t holding = 0;
    for (const double number : numbers) {
      if (std::isnan(number)) continue;
      ++known;
      if (holds(number)) ++holding;
    }
    return 10 * holding >= 8 * known;
  }
};

// Gives one profile for each column. Rows that do not have `width` cells are left out.
std::vector<ColumnProfile> profile_columns(std::span<const Cells> rows, std::size_t width);

// Whether the column may be a GPU index: small whole numbers that change from row to row, as with several GPUs, or that
// stay the same, as with one.
bool looks_like_index(const ColumnProfile& column);

// If the two columns are a date and a time of day, this gives the style of the timestamp that they make together.
std::optional<TimeStyle> find_joint_time_style(const ColumnProfile& dates, const ColumnProfile& times);

}  // namespace gpuvane::importers
