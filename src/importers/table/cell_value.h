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

// What one `unit` is in the unit of `field`, or nothing if it measures something else.
std::optional<double> unit_scale(std::string_view unit, Field field);

// Whether a real GPU could give this reading.
bool is_possible(Field field, double number);

// What a word in place of a value says: "[N/A]", "[Insufficient Permissions]", "-", or an empty cell.
std::optional<Status> find_placeholder(std::string_view cell);
bool says_gpu_is_lost(std::string_view cell);

// Reads the cells of one column.
class ValueReader {
 public:
  ValueReader(const Column& column, Separator separator);

  // Nothing if the cell cannot belong to this column.
  std::optional<Value> read(std::string_view cell);

  // The quick way for nearly every cell: a plain, possible number in the same unit as the last. If `text` starts with
  // such a cell, which runs to its end or to `separator`, this stores the number and gives the cell's size; else 0.
  std::size_t read_usual(std::string_view text, char separator, Metrics& metrics) const {
    std::string_view rest = text;
    const double number = take_plain_number(rest) * unit_scale_;
    if (!(number <= highest_) || !has_usual_cells_) return 0;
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

  Column column_;
  Separator separator_;
  bool has_usual_cells_;  // not where dots may group digits
  double highest_;
  // A column keeps to one unit, so the last one is remembered.
  std::string unit_;
  double unit_scale_;
};

}  // namespace gpuvane::importers
