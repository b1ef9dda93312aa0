#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <vector>

#include "importers/text/timestamp.h"
#include "model/field.h"

namespace gpuvane::importers {

enum class Separator : char {
  comma = ',',
  semicolon = ';',
  tab = '\t',
  spaces = ' ',     // as in `nvidia-smi dmon`
  two_spaces = '2'  // gpuvane's own text output, whose cells may hold single spaces
};

constexpr bool is_gap(Separator separator) {
  return separator == Separator::spaces || separator == Separator::two_spaces;
}

// What a column holds. `field` is a measurement, and `skip` is a column that is not read.
enum class Role { skip, field, time, date, index, uuid, pci, name, driver_version, host, state, pid };

struct TableColumn {
  Role role = Role::skip;
  Field field{};     // set only if the role is `field`
  double scale = 1;  // multiplies a cell that has no unit, giving the field's unit, or seconds for a time

  static constexpr TableColumn of(Field field) { return {Role::field, field}; }
  constexpr bool means_same(const TableColumn& other) const { return role == other.role && field == other.field; }
};

// How the rows of one table are written.
struct TableLayout {
  Separator separator = Separator::comma;
  std::vector<TableColumn> columns;
  TimeStyle time_style = TimeStyle::instant;
  bool may_lack_core_temperature = false;  // an MI300 has only its hotspot's, which then stands in

  std::optional<std::size_t> find(const TableColumn& wanted) const {
    const auto found =
        std::ranges::find_if(columns, [&](const TableColumn& column) { return column.means_same(wanted); });
    return found == columns.end() ? std::nullopt : std::optional<std::size_t>(found - columns.begin());
  }
  bool has(Role role) const { return std::ranges::find(columns, role, &TableColumn::role) != columns.end(); }
  bool identifies_gpus() const { return has(Role::index) || has(Role::uuid) || has(Role::pci); }
};

}  // namespace gpuvane::importers
