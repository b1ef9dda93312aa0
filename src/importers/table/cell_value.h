#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/units.h"
#include "importers/table/layout.h"
#include "importers/text/scanner.h"
#include "model/field.h"
#include "model/metrics.h"
#include "model/value.h"

namespace gpuvane::importers {

// The factor that converts a number in `unit` to the unit of `field`. Gives nothing if `unit` measures something else.
std::optional<double> unit_scale(std::string_view unit, Field field);

// If the cell stands for a missing value, this gives the reason: "[N/A]", "[Insufficient Permissions]", "-", or an
// empty cell.
std::optional<Status> find_placeholder(std::string_view cell);
bool says_gpu_is_lost(std::string_view cell);

// Reads the cells of one column.
class ValueReader {
 public:
  ValueReader(const TableColumn& column, Separator separator);

  // Reads any cell. Gives nothing if the cell is neither a value of this column nor a placeholder.
  std::optional<Value> read(std::string_view cell);

  // The fast path, which nearly every cell takes: a plain number, in the possible range, with the same unit as the cell
  // before. If `text` starts with such a cell, followed by `separator` or by nothing, this stores the number and
  // returns the cell's length. Otherwise it returns 0, and the caller must use read().
  std::size_t read_usual(std::string_view text, char separator, Metrics& metrics) const {
    std::string_view rest = text;
    const double number = take_plain_number(rest) * unit_scale_;
    if (!(number <= highest_) || !has_usual_cells_) return 0;  // the number is NaN if there is none
    if (!unit_.empty()) {
      if (rest.starts_with(' ')) rest.remove_prefix(1);
      if (!equal_short(rest.substr(0, unit_.size()), unit_)) return 0;
      rest.remove_prefix(unit_.size());
    }
    if (!rest.empty() && rest.front() != separator) return 0;
    metrics.set(column_.field, Value::known(number));
    return text.size() - rest.size();
  }

 private:
  std::optional<double> scale_of(std::string_view unit);

  TableColumn column_;
  Separator separator_;
  bool has_usual_cells_;  // false where a dot may separate thousands, which only read() handles
  double highest_;
  // A column keeps to one unit, so the last one is remembered.
  std::string unit_;
  double unit_scale_;
};

}  // namespace gpuvane::importers
