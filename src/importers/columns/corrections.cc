#include "importers/columns/corrections.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/text.h"
#include "importers/columns/headings.h"
#include "importers/text/scanner.h"

namespace gpuvane::importers {
namespace {

constexpr TableColumn kUtilization = TableColumn::of(Field::utilization_percent);
constexpr double kPercentPerFraction = 100;

// Drivers give whole percentages, where GPUtil and a spreadsheet's percent cells give 0.87.
bool holds_fractions(const ColumnProfile& cells) {
  return cells.never_above(1) && std::ranges::any_of(cells.numbers, [](double n) { return n > 0 && n < 1; });
}

// Whether the numbers only ever rise, as in a column that counts the rows.
bool numbers_the_rows(const ColumnProfile& cells) {
  return cells.numbers.size() > 2 &&
         std::ranges::adjacent_find(cells.numbers, std::not_fn(std::less())) == cells.numbers.end();
}

// The heading suggested a GPU index, as "gpu", "id" and "device" do. The cells show what the column really holds.
TableColumn correct_index(std::string_view heading, const ColumnProfile& cells, const TableLayout& layout) {
  if (cells.kind == CellKind::uuid) return {Role::uuid};
  if (cells.kind == CellKind::pci) return {Role::pci};
  if (cells.kind == CellKind::percent) return kUtilization;
  if (cells.kind == CellKind::text) return {looks_like_index(cells) ? Role::index : Role::name};
  if (!is_vague(heading)) return {Role::index};
  if (heading != "gpu" && heading != "GPU") return {numbers_the_rows(cells) ? Role::skip : Role::index};
  return looks_like_index(cells) || layout.find(kUtilization) ? TableColumn{Role::index} : kUtilization;
}

// The heading suggested a measurement. The column is skipped if its cells cannot be that, or could be several things.
TableColumn correct_field(std::string_view heading, const ColumnProfile& cells, TableColumn named) {
  if (!cells.can_be(named)) return {};
  // Small numbers under "memory" may be MiB, GiB, a share of the total or a load.
  if (named.field == Field::memory_used_mib && is_vague(heading) && cells.never_above(100)) return {};
  // "Power Max" is the limit if it never changes, and otherwise the peak so far.
  const bool is_ceiling = named.field == Field::memory_total_mib || named.field == Field::power_limit_w;
  if (is_ceiling && contains(lower_case(heading), "max") &&
      !cells.mostly([&](double n) { return n == cells.numbers.front(); })) {
    return {};
  }
  if (named.means_same(kUtilization) && heading != info(named.field).name && holds_fractions(cells)) {
    named.scale = kPercentPerFraction;
  }
  return named;
}

TableColumn correct_column(std::string_view heading, const ColumnProfile& cells, const TableColumn& named,
                           const TableLayout& layout) {
  if (cells.kind == CellKind::placeholder) return named;
  if (named.role == Role::index) return correct_index(heading, cells, layout);
  if (named.role == Role::field) return correct_field(heading, cells, named);
  if (named.role == Role::state && cells.kind != CellKind::state) {
    return cells.kind == CellKind::pstate ? TableColumn::of(Field::performance_state) : TableColumn();
  }
  return named;
}

// Many scripts call used memory over total memory "memory utilization", which for nvidia-smi is how busy the memory is.
// The driver gives that in whole numbers.
void skip_share_of_memory(const Cells& headings, std::span<const ColumnProfile> cells, TableLayout& layout) {
  const auto busy = layout.find(TableColumn::of(Field::memory_busy_percent));
  if (!busy || is_smi_name(headings[*busy]) || contains(lower_case(headings[*busy]), "busy")) return;
  const std::vector<double>& percents = cells[*busy].numbers;
  const auto used = layout.find(TableColumn::of(Field::memory_used_mib));
  const auto total = layout.find(TableColumn::of(Field::memory_total_mib));
  const auto mib = [&](std::size_t column, std::size_t row) {
    return cells[column].numbers[row] * (cells[column].kind == CellKind::number ? layout.columns[column].scale : 1);
  };
  std::size_t matches = 0;
  for (std::size_t row = 0; used && total && row < percents.size(); ++row) {
    if (std::abs(100 * mib(*used, row) / mib(*total, row) - percents[row]) < 1) ++matches;
  }
  const bool is_share =
      10 * matches >= 9 * percents.size() && std::ranges::any_of(percents, [](double n) { return n > 0; });
  if (is_share || !cells[*busy].mostly([](double n) { return n == std::floor(n); })) layout.columns[*busy] = {};
}

// Whether the numbers go 0, 1, 2, 0, 1, 2. Nothing but an index does, whatever its heading.
bool counts_in_rounds(const ColumnProfile& cells) {
  const std::vector<double>& numbers = cells.numbers;
  std::size_t restarts = 0;
  std::size_t steps = 0;
  for (std::size_t row = 1; row < numbers.size(); ++row) {
    if (numbers[row] == numbers[row - 1] + 1) ++steps;
    if (numbers[row] == 0 && numbers[row - 1] > 0) ++restarts;
  }
  return restarts > 0 && cells.never_above(15) && 20 * (steps + restarts + 1) >= 19 * numbers.size();
}

}  // namespace

void correct_columns(const Cells& headings, std::span<const ColumnProfile> cells, TableLayout& layout) {
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const TableColumn column = correct_column(headings[i], cells[i], layout.columns[i], layout);
    // A correction must not give the layout the same column twice.
    layout.columns[i] = layout.find(column).value_or(i) == i ? column : TableColumn();
  }
  skip_share_of_memory(headings, cells, layout);
  for (std::size_t i = 0; i < cells.size() && !layout.identifies_gpus(); ++i) {
    if (layout.columns[i].role == Role::skip && counts_in_rounds(cells[i])) layout.columns[i] = {Role::index};
  }
}

void warn_of_guesses(const Cells& headings, const TableLayout& layout, Warnings& warnings) {
  const auto utilization = layout.find(kUtilization);
  if (utilization && layout.columns[*utilization].scale == kPercentPerFraction) {
    warnings.add(
        fmt::format("the column {} stays between 0 and 1, and was read as a fraction", quote(headings[*utilization])));
  }
  if (const auto index = layout.find({Role::index}); index && column_named(headings[*index]).role != Role::index)
    warnings.add(fmt::format("took the column {} for the GPUs' index", quote(headings[*index])));
}

}  // namespace gpuvane::importers
