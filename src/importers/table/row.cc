#include "importers/table/row.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "base/units.h"
#include "importers/text/scanner.h"

namespace gpuvane::importers {
namespace {

// Used memory is total minus free minus reserved. Drivers since R510 count the reserved memory as neither used nor
// free, so without that column the result is a few hundred MiB too high, and is marked as estimated.
Value used_from_free(const Metrics& metrics) {
  const Value total = metrics[Field::memory_total_mib];
  const Value free = metrics[Field::memory_free_mib];
  if (!total.number()) return total;
  if (!free.number()) return free;
  if (*free.number() > *total.number()) return Value::unknown(Status::error);
  const auto reserved = metrics.number(Field::memory_reserved_mib);
  const double used = std::max(0.0, *total.number() - *free.number() - reserved.value_or(0));
  return Value::known(used, reserved ? Status::ok : Status::estimated);
}

void clear_labels(Row& row) {
  row.time.reset();
  row.gpu = {};
  row.host = {};
  row.error = {};
  row.state = DeviceState::ok;
  row.impossible_values = 0;
}

void mark_impossible(Field field, Row& row) {
  row.metrics.set(field, Value::unknown(Status::error));
  ++row.impossible_values;
}

void reject_impossible_memory(Row& row) {
  const double used = row.metrics.number(Field::memory_used_mib).value_or(0);
  const double total = row.metrics.number(Field::memory_total_mib).value_or(used);
  if (used > total) mark_impossible(total > 0 ? Field::memory_used_mib : Field::memory_total_mib, row);
}

void note_if_lost(std::string_view cell, Row& row) {
  if (!says_gpu_is_lost(cell)) return;
  row.state = DeviceState::lost;
  row.error = cell.substr(1, cell.size() - 2);
}

std::size_t decimals_of(std::string_view cell) {
  const auto mark = std::find_if(cell.rbegin(), cell.rend(), [](char c) { return c == '.' || c == ','; });
  return mark == cell.rend() ? 0 : mark - cell.rbegin() + 1;
}

}  // namespace

std::optional<int> parse_gpu_index(std::string_view cell) {
  Scanner text(cell);
  if (!is_digit(text.peek())) {
    const std::string prefix = lower_case(text.take_while(is_letter));
    if (prefix != "gpu" && prefix != "cuda" && prefix != "card") return std::nullopt;
    text.take(' ', ':', '_', '-');
  }
  const auto index = text.take_digits(1, 3);
  // pandas writes "0.0" once the column has had a gap.
  return text.done() || text.rest() == ".0" ? index : std::nullopt;
}

bool is_uuid(std::string_view cell) {
  return cell.size() > 4 && (cell.starts_with("GPU-") || cell.starts_with("MIG-"));
}

std::optional<std::string> parse_pci_address(std::string_view cell) {
  constexpr std::string_view kShape = "0000:00:00.0";
  if (cell.size() != kShape.size() && cell.size() != kShape.size() + 4) return std::nullopt;
  if (cell.size() > kShape.size() && cell.starts_with("0000")) cell.remove_prefix(4);
  const bool fits = cell.find_first_not_of("0123456789abcdefABCDEF:.") == std::string_view::npos &&
                    cell.find(':') == cell.size() - 8 && cell.rfind(':') == cell.size() - 5 &&
                    cell.find('.') == cell.size() - 2;
  return fits ? std::optional(lower_case(cell)) : std::nullopt;
}

RowParser::RowParser(TableLayout layout)
    : layout_(std::move(layout)),
      times_(layout_.time_style),
      time_column_(layout_.find({Role::time})),
      date_column_(layout_.find({Role::date})),
      derives_used_(!layout_.find(TableColumn::of(Field::memory_used_mib)) &&
                    layout_.find(TableColumn::of(Field::memory_total_mib)) &&
                    layout_.find(TableColumn::of(Field::memory_free_mib))) {
  for (const TableColumn& column : layout_.columns) values_.emplace_back(column, layout_.separator);
}

bool RowParser::parse(std::string_view line, Row& row) {
  if (!read_usual_row(line, row) && !read_any_row(line, row)) return false;
  if (derives_used_) row.metrics.set(Field::memory_used_mib, used_from_free(row.metrics));
  if (layout_.may_lack_core_temperature && !row.metrics.number(Field::temperature_c)) {
    if (const Value hotspot = row.metrics[Field::hotspot_temperature_c]; hotspot.number())
      row.metrics.set(Field::temperature_c, hotspot);
  }
  reject_impossible_memory(row);

  last_time_ = row.time;
  widest_last_cell_ = std::max(widest_last_cell_, cells_.back().size());
  previous_decimals_ = std::exchange(decimals_, decimals_of(cells_.back()));
  return true;
}

bool RowParser::may_be_cut(const Row& row) const {
  const std::string_view cell = cells_.back();
  const TableColumn& column = layout_.columns.back();
  if (column.role == Role::skip || cell.size() == widest_last_cell_) return false;
  if (column.role != Role::field) return column.role != Role::state;
  if (!cell.empty() && !is_digit(cell.back()) && !cell.ends_with('.')) return false;
  if (decimals_ > 0 || previous_decimals_ > 0) return decimals_ < previous_decimals_;
  return could_grow(row);
}

bool RowParser::could_grow(const Row& row) const {
  const TableColumn& column = layout_.columns.back();
  if (column.role != Role::field) return false;
  // No number starts with a 0, and a percentage of 87 cannot be the start of 870.
  const auto number = row.metrics.number(column.field);
  return !number || (*number != 0 && is_possible(column.field, *number * 10));
}

// The fast path, for a row that has exactly the layout's columns and no quotes. It makes one pass over the line,
// reading each number without first searching for the end of its cell.
bool RowParser::read_usual_row(std::string_view line, Row& row) {
  if (is_gap(layout_.separator)) return false;
  const auto separator = static_cast<char>(layout_.separator);
  clear_labels(row);
  // Every field gets a new value below, and overwriting one is quicker than adding it.
  if (layout_.may_lack_core_temperature) row.metrics.clear();
  cells_.resize(values_.size());
  bool has_number = false;
  for (std::size_t i = 0; i < cells_.size(); ++i) {
    if (i > 0 && line.empty()) return false;
    if (i > 0) line.remove_prefix(1);
    while (line.starts_with(' ')) line.remove_prefix(1);
    std::size_t size = layout_.columns[i].role == Role::field ? values_[i].read_usual(line, separator, row.metrics) : 0;
    if (size > 0) {
      cells_[i] = line.substr(0, size);
      has_number = true;
    } else {
      size = std::min(line.find(separator), line.size());
      cells_[i] = trim(line.substr(0, size));
      if (line.starts_with('"') || !read_cell(i, row)) return false;
    }
    line.remove_prefix(size);
  }
  return line.empty() && has_number && read_time(row);
}

bool RowParser::read_any_row(std::string_view line, Row& row) {
  clear_labels(row);
  row.metrics.clear();
  split_cells(line, layout_.separator, cells_);
  if (!fit_cells(row) || !read_time(row)) return false;
  for (std::size_t i = 0; i < cells_.size(); ++i) {
    const bool is_field = layout_.columns[i].role == Role::field;
    const bool is_usual = is_field && values_[i].read_usual(cells_[i], '\n', row.metrics) > 0;
    if (!is_usual && !read_cell(i, row)) return false;
  }
  return true;
}

bool RowParser::read_cell(std::size_t column, Row& row) {
  const Role role = layout_.columns[column].role;
  return role == Role::field ? read_value(column, row) : read_label(role, cells_[column], row);
}

// Adds or removes cells so that there is one for each column, and gives false if that is not possible.
bool RowParser::fit_cells(Row& row) {
  const std::size_t wanted = layout_.columns.size();
  while (cells_.size() > wanted && cells_.back().empty()) cells_.pop_back();
  // gpuvane's text output adds the state after the last column when a GPU is not ok.
  if (cells_.size() == wanted + 1 && layout_.separator == Separator::two_spaces) {
    if (!read_label(Role::state, cells_.back(), row)) return false;
    cells_.pop_back();
  }
  // `echo "$(date), $(nvidia-smi …)"` puts the time before the first GPU's row only.
  if (cells_.size() + 1 == wanted && time_column_ == 0 && last_time_ && !cells_.empty() &&
      !parse_timestamp(cells_.front(), layout_.time_style)) {
    cells_.insert(cells_.begin(), std::string_view());
    row.time = last_time_;
  }
  return cells_.size() == wanted && !std::ranges::all_of(cells_, &std::string_view::empty);
}

bool RowParser::read_time(Row& row) {
  if (!time_column_ || row.time) return true;
  std::string_view text = cells_[*time_column_];
  if (date_column_) text = date_and_time_.assign(cells_[*date_column_]).append(" ").append(text);
  row.time = times_.read(text);
  if (row.time && layout_.time_style == TimeStyle::seconds) {
    constexpr double kMostSeconds = 1e10;  // keeps the scaled time from overflowing
    row.time->offset =
        from_seconds(std::min(to_seconds(row.time->offset) * layout_.columns[*time_column_].scale, kMostSeconds));
  }
  return row.time.has_value();
}

bool RowParser::read_value(std::size_t column, Row& row) {
  const Field field = layout_.columns[column].field;
  const auto value = values_[column].read(cells_[column]);
  if (!value) return false;
  row.metrics.set(field, *value);
  if (const auto number = value->number(); !number) {
    note_if_lost(cells_[column], row);
  } else if (!is_possible(field, *number)) {
    mark_impossible(field, row);
  }
  return true;
}

bool RowParser::read_label(Role role, std::string_view cell, Row& row) {
  if (role == Role::index) {
    const int index = cell.size() == 1 && is_digit(cell[0]) ? cell[0] - '0' : parse_gpu_index(cell).value_or(-1);
    row.gpu.index = index;
    return index >= 0;
  }
  if (cell.starts_with('[') || cell == "N/A") {
    note_if_lost(cell, row);
    return true;
  }
  switch (role) {
    case Role::uuid:
      row.gpu.uuid = cell;
      return true;
    case Role::pci:
      row.gpu.pci = cell;
      return true;
    case Role::name:
      row.gpu.name = cell;
      return true;
    case Role::driver_version:
      row.gpu.driver_version = cell;
      return true;
    case Role::host:
      row.host = cell;
      return true;
    case Role::state: {
      const auto state = find_state(cell);
      if (state && *state != DeviceState::ok) row.state = *state;
      return state || cell.empty();
    }
    case Role::pid:
      return false;  // a table of processes has no samples of a GPU
    case Role::skip:
    case Role::field:
    case Role::time:
    case Role::date:
    case Role::index:
      break;  // not read at all, or read elsewhere
  }
  return true;
}

}  // namespace gpuvane::importers
