#include "importers/columns/named_layout.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "importers/columns/column_profile.h"
#include "importers/columns/corrections.h"
#include "importers/columns/headings.h"
#include "importers/table/row.h"
#include "importers/table/stray_lines.h"
#include "importers/text/scanner.h"

namespace gpuvane::importers {
namespace {

constexpr std::size_t kNearbyLines = 64;
constexpr std::size_t kSampleLines = 2048;
constexpr std::size_t kSampleCells = 16'384;
constexpr std::size_t kDateSampleLines = 16'384;
constexpr std::size_t kWidestHeader = 1024;

constexpr std::array kSeparators{Separator::tab, Separator::semicolon, Separator::comma, Separator::spaces,
                                 Separator::two_spaces};

bool is_heading(std::string_view cell) { return cell.empty() || kind_of(cell) == CellKind::text; }

// Every separator leaves such a line whole, so that the first stands for them all.
bool is_lone_cell(std::string_view line, Separator separator) {
  return separator == kSeparators.front() && line.find_first_of(",;\t") == std::string_view::npos;
}

// A spreadsheet pads a title with empty cells to the width of the table.
bool could_be_header(const Cells& cells) {
  const std::size_t empty = std::ranges::count_if(cells, &std::string_view::empty);
  return cells.size() <= kWidestHeader && !cells.empty() && 2 * empty <= cells.size() &&
         std::ranges::all_of(cells, is_heading);
}

// Of the rows in the next `count` lines, up to any other header.
std::vector<ColumnProfile> survey_rows(const Line& line, std::size_t count, const Layout& layout) {
  std::vector<Cells> rows;
  for (const std::string_view text : preview(line, count)) {
    Cells cells = split_cells(text, layout.separator);
    if (cells.size() == layout.columns.size() + 1) cells.pop_back();  // a state, or nothing after a last separator
    if (cells.size() != layout.columns.size()) continue;
    if (!std::ranges::all_of(cells, is_heading)) {
      rows.push_back(cells);
    } else if (!rows.empty() && text != line.text && !is_dmon_units(text)) {
      break;
    }
  }
  return survey(rows, layout.columns.size());
}

// Words with no rows near them are no header, which is found out before much is read.
std::vector<ColumnProfile> survey_rows(const Line& line, const Layout& layout) {
  auto nearby = survey_rows(line, kNearbyLines, layout);
  if (nearby.front().cells.empty()) return nearby;
  return survey_rows(line, std::min(kSampleLines, kSampleCells / layout.columns.size()), layout);
}

// False if the log has a time column that cannot be read, which is then skipped.
bool settle_time_style(Layout& layout, std::span<const ColumnProfile> cells) {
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

// Nothing unless one of the first `tries` lines is a row of this layout.
std::optional<Layout> confirm(Layout layout, std::span<const ColumnProfile> cells, const Line& line, std::size_t tries,
                              Warnings& warnings) {
  if (cells.front().cells.empty() || !layout.has(Role::field)) return std::nullopt;
  const auto time = layout.find({Role::time});
  const bool times_are_readable = settle_time_style(layout, cells);
  // The order of day and month may show only at the first midnight.
  if (layout.time_style == TimeStyle::ambiguous_date) {
    settle_time_style(layout, survey_rows(line, kDateSampleLines, layout));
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

// Any sentence splits at its spaces, and may hold a word such as "memory".
bool names_enough(const Layout& layout, const Cells& headings) {
  const std::size_t named = headings.size() - std::ranges::count(layout.columns, Role::skip, &Column::role);
  const bool may_be_sentence = layout.separator == Separator::spaces && !is_dmon_header(headings);
  return may_be_sentence ? 2 * named > headings.size() : named > 0;
}

std::optional<Layout> follow_headings(const Line& line, Separator separator, const Cells& headings,
                                      Warnings& warnings) {
  Layout layout{separator, columns_named(headings)};
  if (!names_enough(layout, headings)) return std::nullopt;
  const auto cells = survey_rows(line, layout);
  // A table of processes has no samples, but its rows must not pass for those of the table before.
  if (const auto pid = layout.find({Role::pid}))
    return cells[*pid].cells.empty() ? std::nullopt : std::optional(layout);

  check_headings(headings, cells, layout);
  auto confirmed = confirm(layout, cells, line, kNearbyLines, warnings);
  if (confirmed) warn_of_headings(headings, cells, *confirmed, warnings);
  return confirmed;
}

std::optional<Layout> override_headings(const Line& line, Separator separator, const Cells& headings,
                                        std::span<const Column> given, Warnings& warnings) {
  if (headings.size() != given.size()) return std::nullopt;
  Layout layout{separator, {given.begin(), given.end()}};
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (given[i].scale == 1) take_unit_from(headings[i], layout.columns[i]);
  }
  return confirm(layout, survey_rows(line, layout), line, kNearbyLines, warnings);
}

}  // namespace

std::optional<Layout> read_header(const Line& line, std::span<const Column> given, Warnings& warnings) {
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

std::optional<Layout> fit_columns(const Line& line, std::span<const Column> given, Warnings& warnings) {
  for (const Separator separator : kSeparators) {
    const std::size_t width = split_cells(line.text, separator).size();
    if (width != given.size() && width != given.size() + 1) continue;
    if (given.size() == 1 && !is_lone_cell(line.text, separator)) continue;
    const Layout layout{separator, {given.begin(), given.end()}};
    if (auto confirmed = confirm(layout, survey_rows(line, layout), line, 1, warnings)) return confirmed;
  }
  return std::nullopt;
}

}  // namespace gpuvane::importers
