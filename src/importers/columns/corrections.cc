#include "importers/columns/corrections.h"

#include <algorithm>
#include <functional>

#include "importers/columns/headings.h"
#include "importers/table/cell_value.h"

namespace gpuvane::importers {
namespace {

constexpr TableColumn kUtilization = TableColumn::of(Field::utilization_percent);
constexpr double kPercentPerFraction = 100;

bool never_above(const ColumnProfile& cells, double highest) {
  return cells.kind == CellKind::number && std::ranges::none_of(cells.numbers, [&](double n) { return n > highest; });
}

// Drivers give whole percentages, where GPUtil and a spreadsheet's percent cells give 0.87.
bool holds_fractions(const ColumnProfile& cells) {
  return never_above(cells, 1) && std::ranges::any_of(cells.numbers, [](double n) { return n > 0 && n < 1; });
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
  ValueReader reader(named, Separator::comma);
  if (std::ranges::none_of(cells.cells, [&](std::string_view cell) { return reader.read(cell).has_value(); }))
    return {};
  // Small numbers under "memory" may be MiB, GiB, a share of the total or a load.
  if (named.field == Field::memory_used_mib && is_vague(heading) && never_above(cells, 100)) return {};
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

}  // namespace

void correct_columns(const Cells& headings, std::span<const ColumnProfile> cells, TableLayout& layout) {
  if (is_dmon_header(headings)) return;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const TableColumn column = correct_column(headings[i], cells[i], layout.columns[i], layout);
    // A correction must not give the layout the same column twice.
    layout.columns[i] = layout.find(column).value_or(i) == i ? column : TableColumn();
  }
  // Whatever the heading, and in whatever language, cells that are times are the time.
  for (std::size_t i = 0; i < cells.size() && !layout.has(Role::time); ++i) {
    const bool is_free = layout.columns[i].role == Role::skip || layout.columns[i].role == Role::date;
    if (is_free &&
        (cells[i].kind == CellKind::time || (i == 0 && find_time_style(cells[i].cells) == TimeStyle::instant))) {
      layout.columns[i] = {Role::time};
    }
  }
}

void warn_of_headings(const Cells& headings, std::span<const ColumnProfile> cells, const TableLayout& layout,
                      Warnings& warnings) {
  if (is_dmon_header(headings)) return;
  const auto utilization = layout.find(kUtilization);
  if (utilization && layout.columns[*utilization].scale == kPercentPerFraction) {
    warnings.add(
        fmt::format("the column {} stays between 0 and 1, and was read as a fraction", quote(headings[*utilization])));
  }
  // An unread column matters only if the summary lacks something that it might hold.
  if (utilization && layout.find(TableColumn::of(Field::memory_used_mib))) return;
  for (std::size_t i = 0; i < headings.size(); ++i) {
    const bool is_time = column_named(headings[i]).role == Role::time;
    const bool unread = layout.columns[i].role == Role::skip && is_measurement(cells[i].kind) && !is_time;
    if (unread && !headings[i].empty() && !is_smi_name(headings[i])) {
      warnings.add(fmt::format("did not understand the column {}; --columns can name it", quote(headings[i])));
    }
  }
}

}  // namespace gpuvane::importers
