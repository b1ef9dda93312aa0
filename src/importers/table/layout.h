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
  spaces = ' ',     // dmon
  two_spaces = '2'  // gpuvane's text, whose cells hold single spaces
};

enum class Role { skip, field, time, date, index, uuid, pci, name, driver_version, host, state, pid };

struct Column {
  Role role = Role::skip;
  Field field{};     // if the role is `field`
  double scale = 1;  // from a number without a unit to the field's unit, or to seconds

  static constexpr Column of(Field field) { return {Role::field, field}; }
  constexpr bool means_same(const Column& other) const { return role == other.role && field == other.field; }
};

// How the rows of one table are written.
struct Layout {
  Separator separator = Separator::comma;
  std::vector<Column> columns;
  TimeStyle time_style = TimeStyle::instant;

  std::optional<std::size_t> find(const Column& wanted) const {
    const auto found = std::ranges::find_if(columns, [&](const Column& column) { return column.means_same(wanted); });
    return found == columns.end() ? std::nullopt : std::optional<std::size_t>(found - columns.begin());
  }
  bool has(Role role) const { return std::ranges::find(columns, role, &Column::role) != columns.end(); }
  bool identifies_gpus() const { return has(Role::index) || has(Role::uuid) || has(Role::pci); }
};

}  // namespace gpuvane::importers
