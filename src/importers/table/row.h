#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "importers/table/cell_value.h"
#include "importers/table/layout.h"
#include "importers/text/split_cells.h"
#include "model/frame.h"

namespace gpuvane::importers {

// The cells of a row that identify its GPU, as they are written. Those that the row lacks are empty.
struct GpuLabel {
  std::optional<int> index;
  std::string_view uuid;
  std::string_view pci;
  std::string_view name;
  std::string_view driver_version;
};

// One line of a table. Its text points into the line.
struct Row {
  std::optional<Timestamp> time;
  GpuLabel gpu;
  std::string_view host;
  DeviceState state = DeviceState::ok;
  std::string_view error;
  Metrics metrics;
  std::size_t impossible_values = 0;
};

// Accepts "0", "GPU 0", "cuda:0" and "card0".
std::optional<int> parse_gpu_index(std::string_view cell);
bool is_uuid(std::string_view cell);
// "00000000:3B:00.0" becomes "0000:3b:00.0".
std::optional<std::string> parse_pci_address(std::string_view cell);

// Reads the rows of one layout, without allocating.
class RowParser {
 public:
  explicit RowParser(TableLayout layout);

  const TableLayout& layout() const { return layout_; }

  // Gives false if the line does not fit the layout. `row` is then partly filled, and must not be used. It must be new,
  // or one that only this parser has filled.
  bool parse(std::string_view line, Row& row);

  // For a last line without a line end: whether the row just parsed may have lost the end of its last cell. The rows
  // before it show how wide that cell is, and how many decimals it has.
  bool may_be_cut(const Row& row) const;
  // Whether the row's last value would still be a possible reading with one more digit.
  bool could_grow(const Row& row) const;

 private:
  bool read_usual_row(std::string_view line, Row& row);
  bool read_any_row(std::string_view line, Row& row);
  bool fit_cells(Row& row);
  bool read_cell(std::size_t column, Row& row);
  bool read_value(std::size_t column, Row& row);
  static bool read_label(Role role, std::string_view cell, Row& row);
  bool read_time(Row& row);

  TableLayout layout_;
  std::vector<ValueReader> values_;  // one for each column
  TimestampReader times_;
  std::optional<std::size_t> time_column_;
  std::optional<std::size_t> date_column_;
  bool derives_used_;  // the log has total and free memory, but no column of used memory
  Cells cells_;
  std::string date_and_time_;
  std::optional<Timestamp> last_time_;
  std::size_t widest_last_cell_ = 0;
  std::size_t decimals_ = 0;  // the length of the last cell's decimal part, with its mark
  std::size_t previous_decimals_ = 0;
};

}  // namespace gpuvane::importers
