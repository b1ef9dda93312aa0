#include "importers/table/named_layout.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "importers/columns/column_profile.h"
#include "importers/columns/corrections.h"
#include "importers/columns/headings.h"
#include "importers/formats/dialects.h"
#include "importers/table/column_names.h"
#include "importers/table/row.h"
#include "importers/table/stray_lines.h"
#include "importers/text/scanner.h"

namespace gpuvane::importers {
namespace {

// A header must have a row within this many lines.
constexpr std::size_t kNearbyLines = 64;
// The columns are profiled on a sample, which has fewer lines if the table is wide.
constexpr std::size_t kSampleLines = 2048;
constexpr std::size_t kSampleCells = 16'384;
constexpr std::size_t kDateSampleLines = 16'384;
constexpr std::size_t kWidestHeader = 1024;

constexpr std::array kSeparators{Separator::tab, Separator::semicolon, Separator::comma, Separator::spaces,
                                 Separator::two_spaces};

bool is_heading(std::string_view cell) { return cell.empty() || kind_of(cell) == CellKind::text; }

// Whether to read the line as a single cell. Every separator would leave such a line whole, so only the first is tried.
bool is_lone_cell(std::string_view line, Separator separator) {
  return separator == kSeparators.front() && line.find_first_of(",;\t") == std::string_view::npos;
}

// A header has only words, and at most half of its cells are empty. That tells it from a title, which a spreadsheet
// pads with empty cells to the width of the table.
bool could_be_header(const Cells& cells) {
  const std::size_t empty = std::ranges::count_if(cells, &std::string_view::empty);
  return cells.size() <= kWidestHeader && !cells.empty() && 2 * empty <= cells.size() &&
         std::ranges::all_of(cells, is_heading);
}

// Profiles the rows in the next `count` lines, and stops at a different header.
std::vector<ColumnProfile> profile_rows(const Line& line, std::size_t count, const TableLayout& layout) {
  std::vector<Cells> rows;
  for (const std::string_view text : preview(line, count)) {
    if (is_gap(layout.separator) && is_laid_out(text)) continue;
    Cells cells = split_cells(text, layout.separator);
    // The extra cell is a GPU's state, or is empty after a trailing separator.
    if (cells.size() == layout.columns.size() + 1) cells.pop_back();
    if (cells.size() != layout.columns.size()) continue;
    if (!std::ranges::all_of(cells, is_heading)) {
      rows.push_back(cells);
    } else if (!rows.empty() && text != line.text && !is_dmon_units(text)) {
      break;
    }
  }
  return profile_columns(rows, layout.columns.size());
}

// Profiles the full sample, unless a look at the nearby lines finds no row. That keeps lines of prose cheap to reject.
std::vector<ColumnProfile> profile_rows(const Line& line, const TableLayout& layout) {
  auto nearby = profile_rows(line, kNearbyLines, layout);
  if (nearby.front().cells.empty()) return nearby;
  return profile_rows(line, std::min(kSampleLines, kSampleCells / layout.columns.size()), layout);
}

// Sets the layout's time style from the cells. If the time column cannot be read, this skips it and gives false.
bool settle_time_style(TableLayout& layout, std::span<const ColumnProfile> cells) {
  const auto time = layout.find({Role::time});
  const auto date = layout.find({Role::date});
  auto style = time && date ? find_joint_time_style(cells[*date], cells[*time]) : std::nullopt;
  if (date && !style) layout.columns[*date] = {};
  if (!time) return true;
  if (!style) style = find_time_style(cells[*time].cells);
  if (!style) layout.columns[*time] = {};
  layout.time_style = style.value_or(TimeStyle::instant);
  return style.has_value();
}

// Completes the layout with its time style, and gives it only if one of the first `tries` lines parses as its row.
std::optional<TableLayout> confirm(TableLayout layout, std::span<const ColumnProfile> cells, const Line& line,
                                   std::size_t tries, Warnings& warnings) {
  if (cells.front().cells.empty() || !layout.has(Role::field)) return std::nullopt;
  const auto time = layout.find({Role::time});
  const bool times_are_readable = settle_time_style(layout, cells);
  // The order of day and month may show only at the first midnight.
  if (layout.time_style == TimeStyle::ambiguous_date) {
    settle_time_style(layout, profile_rows(line, kDateSampleLines, layout));
  }

  RowParser parser(layout);
  Row row;
  if (std::ranges::none_of(preview(line, tries), [&](std::string_view text) { return parser.parse(text, row); })) {
    return std::nullopt;
  }
  if (!times_are_readable) {
    warnings.add(fmt::format("cannot read times like {}; pass --interval to give the log a duration",
                             quote(cells[*time].cells.front())));
  }
  return layout;
}

// Whether enough headings are known for the line to be a header. One is enough, unless the separator is a space: any
// sentence splits at spaces and may hold a word such as "memory", so then most of the words must be known.
bool names_enough(const TableLayout& layout, const Cells& headings) {
  const std::size_t named = headings.size() - std::ranges::count(layout.columns, Role::skip, &TableColumn::role);
  const bool may_be_sentence = layout.separator == Separator::spaces && !is_dmon_header(headings);
  return may_be_sentence ? 2 * named > headings.size() : named > 0;
}

// Whatever the heading, and in whatever language, cells that are times are the time.
void find_time_column(std::span<const ColumnProfile> cells, TableLayout& layout) {
  for (std::size_t i = 0; i < cells.size() && !layout.has(Role::time); ++i) {
    const bool is_free = layout.columns[i].role == Role::skip || layout.columns[i].role == Role::date;
    if (is_free &&
        (cells[i].kind == CellKind::time || (i == 0 && find_time_style(cells[i].cells) == TimeStyle::instant))) {
      layout.columns[i] = {Role::time};
    }
  }
}

void warn_of_unread_columns(const Cells& headings, std::span<const ColumnProfile> cells, const TableLayout& layout,
                            Warnings& warnings) {
  // A column without a heading is the numbering of a spreadsheet's rows. Unreadable times have a warning of their own.
  Cells unread;
  for (std::size_t i = 0; i < headings.size(); ++i) {
    const bool has_values = cells[i].kind != CellKind::placeholder && !headings[i].empty();
    const bool is_lost_time = !layout.has(Role::time) && column_named(headings[i]).role == Role::time;
    if (layout.columns[i].role == Role::skip && has_values && !is_lost_time) unread.push_back(headings[i]);
  }
  warnings.add_unread_columns(unread, "--columns can say what a column holds");
}

std::optional<TableLayout> follow_headings(const Line& line, Separator separator, const Cells& headings,
                                           Warnings& warnings) {
  TableLayout layout{separator, columns_named(headings)};
  if (!names_enough(layout, headings)) return std::nullopt;
  const auto cells = profile_rows(line, layout);
  // A table of processes has no samples. It still gets a layout, so that its rows are not taken for rows of the table
  // before it.
  if (const auto pid = layout.find({Role::pid}))
    return cells[*pid].cells.empty() ? std::nullopt : std::optional(layout);

  const bool is_dialect = find_dialect(headings) != nullptr;
  is_dialect ? settle_dialect_columns(headings, cells, layout) : correct_columns(headings, cells, layout);
  find_time_column(cells, layout);
  auto confirmed = confirm(layout, cells, line, kNearbyLines, warnings);
  if (!confirmed) return std::nullopt;
  if (!is_dialect) warn_of_guesses(headings, *confirmed, warnings);
  warn_of_unread_columns(headings, cells, *confirmed, warnings);
  return confirmed;
}

std::optional<TableLayout> override_headings(const Line& line, Separator separator, const Cells& headings,
                                             std::span<const TableColumn> given, Warnings& warnings) {
  if (headings.size() != given.size()) return std::nullopt;
  TableLayout layout{separator, {given.begin(), given.end()}};
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (given[i].scale == 1) take_unit_from(headings[i], layout.columns[i]);
  }
  return confirm(layout, profile_rows(line, layout), line, kNearbyLines, warnings);
}

}  // namespace

std::optional<TableLayout> read_header(const Line& line, std::span<const TableColumn> given, Warnings& warnings) {
  Scanner text(trim(line.text));
  text.take('#');
  for (const Separator separator : kSeparators) {
    const Cells headings = split_cells(text.rest(), separator);
    if (!could_be_header(headings)) continue;
    if (headings.size() == 1 && !is_lone_cell(text.rest(), separator)) continue;

    auto layout = given.empty() ? follow_headings(line, separator, headings, warnings)
                                : override_headings(line, separator, headings, given, warnings);
    if (layout) return layout;
  }
  return std::nullopt;
}

std::optional<TableLayout> fit_columns(const Line& line, std::span<const TableColumn> given, Warnings& warnings) {
  for (const Separator separator : kSeparators) {
    const std::size_t width = split_cells(line.text, separator).size();
    if (width != given.size() && width != given.size() + 1) continue;
    if (given.size() == 1 && !is_lone_cell(line.text, separator)) continue;
    const TableLayout layout{separator, {given.begin(), given.end()}};
    if (auto confirmed = confirm(layout, profile_rows(line, layout), line, 1, warnings)) return confirmed;
  }
  return std::nullopt;
}

}  // namespace gpuvane::importers
