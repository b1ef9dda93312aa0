#include "importers/table/column_names.h"

#include <algorithm>

#include "base/enum_names.h"
#include "base/text.h"
#include "importers/columns/headings.h"
#include "importers/formats/dialects.h"

namespace gpuvane::importers {
namespace {

constexpr EnumNames<Role, 12> kRoleNames{
    {"skip", "", "time", "date", "index", "uuid", "pci.bus_id", "name", "driver_version", "host", "state", "pid"}};

}  // namespace

std::vector<TableColumn> columns_named(std::span<const std::string_view> headings) {
  const Dialect* const dialect = find_dialect(headings);
  std::vector<TableColumn> columns;
  for (const std::string_view heading : headings) {
    TableColumn column = dialect != nullptr ? dialect->column_at(headings, columns.size()) : column_named(heading);
    if (column.role != Role::skip) {
      // Of two columns with the same meaning, one becomes a column to skip.
      const auto twin =
          std::ranges::find_if(columns, [&](const TableColumn& other) { return other.means_same(column); });
      if (twin != columns.end()) (find_field(without_unit(heading)) ? *twin : column) = TableColumn();
    }
    columns.push_back(column);
  }
  return columns;
}

Result<std::vector<TableColumn>> parse_columns(std::string_view list, Warnings& warnings) {
  if (list.empty()) return {};
  std::vector<std::string_view> names = split(list, ',');
  for (std::string_view& name : names) {
    name = trim(name);
    const TableColumn column = column_named(name);
    if (column.role != Role::skip || name == "skip" || name == "_") continue;
    if (!is_smi_name(name)) {
      return bad_input(
          "unknown column {} in --columns; use time, index, name, uuid, skip or a name from `gpuvane fields`",
          quote(name));
    }
    warnings.add(fmt::format("skipped the column {}, which is none of gpuvane's fields", quote(name)));
  }
  TableLayout layout{.columns = columns_named(names)};
  if (!layout.has(Role::field)) return bad_input("--columns names no measurement, such as utilization.gpu");
  return layout.columns;
}

std::string format_columns(std::span<const TableColumn> columns) {
  std::string list;
  for (const TableColumn& column : columns) {
    if (!list.empty()) list += ',';
    list += column.role == Role::field ? info(column.field).name : kRoleNames.name(column.role);
  }
  return list;
}

}  // namespace gpuvane::importers
