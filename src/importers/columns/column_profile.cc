#include "importers/columns/column_profile.h"

#include <algorithm>
#include <array>
#include <limits>
#include <string>
#include <utility>

#include "base/text.h"
#include "base/units.h"
#include "importers/table/cell_value.h"
#include "importers/table/row.h"
#include "importers/text/scanner.h"

namespace gpuvane::importers {
namespace {

constexpr std::size_t kKindCount = static_cast<std::size_t>(CellKind::temperature) + 1;

// A cell is of one of these kinds if its unit suits the field beside it.
constexpr auto kKindsByUnit = std::to_array<std::pair<CellKind, Field>>({
    {CellKind::percent, Field::utilization_percent},
    {CellKind::size, Field::memory_used_mib},
    {CellKind::power, Field::power_w},
    {CellKind::frequency, Field::clock_mhz},
    {CellKind::temperature, Field::temperature_c},
});

std::optional<double> read_as(Field field, std::string_view cell) {
  const auto value = ValueReader(TableColumn::of(field), Separator::comma).read(cell);
  return value ? value->number() : std::nullopt;
}

struct ClassifiedCell {
  CellKind kind;
  double number = std::numeric_limits<double>::quiet_NaN();
};

ClassifiedCell classify_cell(std::string_view cell) {
  if (find_placeholder(cell)) return {CellKind::placeholder};
  if (find_state(cell)) return {CellKind::state};
  if (is_uuid(cell)) return {CellKind::uuid};
  if (parse_pci_address(cell)) return {CellKind::pci};
  if (cell.starts_with('P') && read_as(Field::performance_state, cell)) return {CellKind::pstate};
  if (cell.starts_with("0x")) return {CellKind::mask};
  for (const auto& [kind, field] : kKindsByUnit) {
    if (const auto number = read_as(field, cell)) return {is_digit(cell.back()) ? CellKind::number : kind, *number};
  }
  return {find_time_style({&cell, 1}) ? CellKind::time : CellKind::text};
}

}  // namespace

CellKind kind_of(std::string_view cell) { return classify_cell(cell).kind; }

bool look_like_data(const Cells& cells) {
  std::size_t words = 0;
  std::size_t values = 0;
  for (const std::string_view cell : cells) {
    const CellKind kind = kind_of(cell);
    if (kind == CellKind::text) ++words;
    if (is_measurement(kind) || (kind == CellKind::placeholder && !cell.empty())) ++values;
  }
  return values > 0 && 2 * words <= cells.size();
}

bool ColumnProfile::never_above(double highest) const {
  return kind == CellKind::number && std::ranges::none_of(numbers, [&](double n) { return n > highest; });
}

bool ColumnProfile::can_be(const TableColumn& column) const {
  ValueReader reader(column, Separator::comma);
  return std::ranges::any_of(cells, [&](std::string_view cell) { return reader.read(cell).has_value(); });
}

std::vector<ColumnProfile> profile_columns(std::span<const Cells> rows, std::size_t width) {
  std::vector<ColumnProfile> columns(width);
  for (std::size_t i = 0; i < width; ++i) {
    std::array<std::size_t, kKindCount> votes{};
    for (const Cells& row : rows) {
      if (row.size() != width) continue;
      const auto [kind, number] = classify_cell(row[i]);
      if (kind != CellKind::placeholder) ++votes[static_cast<std::size_t>(kind)];
      columns[i].cells.push_back(row[i]);
      columns[i].numbers.push_back(number);
    }
    columns[i].kind = static_cast<CellKind>(std::ranges::max_element(votes) - votes.begin());
  }
  return columns;
}

bool looks_like_index(const ColumnProfile& column) {
  constexpr int kUsualIndexLimit = 16;
  std::size_t repeats = 0;
  std::size_t plausible = 0;
  std::optional<int> before;
  for (const std::string_view cell : column.cells) {
    const auto index = parse_gpu_index(cell);
    // A large index is plausible only if it counts on from the row before.
    if (index && (*index < kUsualIndexLimit || *index - 1 == before)) ++plausible;
    if (index == before) ++repeats;
    before = index;
  }
  const std::size_t rows = column.cells.size();
  const bool is_mostly_plausible = 10 * plausible >= 8 * rows;
  // A small measurement, such as a low load, repeats some of the time. An index repeats seldom or nearly always.
  const bool seldom_repeats = 3 * repeats <= rows;
  const bool nearly_always_repeats = 10 * (repeats + 1) >= 9 * rows;
  return is_mostly_plausible && (seldom_repeats || nearly_always_repeats);
}

std::optional<TimeStyle> find_joint_time_style(const ColumnProfile& dates, const ColumnProfile& times) {
  if (times.kind != CellKind::time) return std::nullopt;
  std::vector<std::string> joined(dates.cells.size());
  for (std::size_t i = 0; i < joined.size(); ++i) joined[i] = fmt::format("{} {}", dates.cells[i], times.cells[i]);
  return find_time_style(Cells(joined.begin(), joined.end()));
}

}  // namespace gpuvane::importers
