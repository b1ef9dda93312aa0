#pragma once

// What the cells of each column look like, in a sample of rows.

#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "importers/text/split_cells.h"
#include "importers/text/timestamp.h"

namespace gpuvane::importers {

enum class CellKind {
  placeholder,
  text,
  time,  // other than a plain number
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
  CellKind kind = CellKind::placeholder;  // the most common other one, if there is any
  Cells cells;
  std::vector<double> numbers;  // one for each cell, and NaN if it has none

  // A few damaged rows must not decide what a column is.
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

// Leaves out the rows that do not have `width` cells.
std::vector<ColumnProfile> survey(std::span<const Cells> rows, std::size_t width);

// Small whole numbers that take turns, or one that stays.
bool looks_like_index(const ColumnProfile& column);

// The style of the times that a column of dates and one of times of day make together.
std::optional<TimeStyle> find_joint_time_style(const ColumnProfile& dates, const ColumnProfile& times);

}  // namespace gpuvane::importers
