#include "importers/table/table_reader.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "base/text_decoder.h"
#include "importers/columns/column_profile.h"
#include "importers/columns/inferred_layout.h"
#include "importers/formats/dialects.h"
#include "importers/table/column_names.h"
#include "importers/table/named_layout.h"
#include "importers/table/stray_lines.h"
#include "importers/text/scanner.h"

namespace gpuvane::importers {
namespace {

constexpr std::size_t kMostTables = 8;
constexpr std::size_t kMostTitleLines = 10;

// How many lines are previewed to find the style of the time markers, and to see whether the rows are UTF-8.
constexpr std::size_t kMarkerSample = 4096;

// Without a header, each of the first few rows is tried as the start of a table, and after that only one in many.
constexpr std::size_t kEagerAttempts = 8;
constexpr std::size_t kRowsBetweenLateAttempts = 1024;

std::optional<TimeStyle> find_marker_style(const Line& line) {
  std::vector<std::string_view> times;
  for (const std::string_view text : preview(line, kMarkerSample)) {
    if (const auto time = find_marker_time(text)) times.push_back(*time);
  }
  return find_time_style(times);
}

// Whether the line looks like a header or a time marker by itself. A log that was cut off has no rows to confirm it.
bool announces_rows(std::string_view line) {
  constexpr std::size_t kLongestHeader = 16'384;
  Scanner text(trim(line.substr(0, kLongestHeader)));
  text.take('#');
  const Cells spaced = split_cells(text.rest(), Separator::spaces);
  const Cells cells = is_dmon_header(spaced) ? spaced : split_cells(text.rest(), guess_separator(text.rest()));
  const bool is_header =
      cells.size() > 1 && !look_like_data(cells) && TableLayout{.columns = columns_named(cells)}.has(Role::field);
  return is_header || (line.starts_with("===") && find_marker_time(line));
}

// Whether a header comes within the next lines. If so, the numbers before it are a title or the tail of an earlier run,
// and must not make us refuse the log as ambiguous.
bool header_follows(const Line& line) {
  constexpr std::size_t kReach = 100;
  Warnings unused;
  return std::ranges::any_of(preview(line, kReach), [&](std::string_view text) {
    const Line later{.text = text, .onwards = line.onwards.substr(text.data() - line.onwards.data())};
    return read_header(later, {}, unused).has_value();
  });
}

}  // namespace

Result<> TableReader::read(const Line& line) {
  auto understood = read_row(line);
  if (understood && !*understood) understood = read_other(line);
  if (!understood) return propagate(understood);
  if (!*understood) {
    warnings_.skipped_lines.add(line.number, line.text);
    warn_if_not_utf8(line.text);
    if (!tables_.empty()) tables_.front().add_unreadable_line();
  }
  return {};
}

Result<bool> TableReader::read_row(const Line& line) {
  if (tables_.empty()) return false;
  auto added = tables_.front().add_row(line);
  if (added && *added) in_summary_ = false;
  return added;
}

Result<bool> TableReader::read_other(const Line& line) {
  if (is_blank(line.text) || is_dmon_units(line.text)) return true;
  lines_.add(line.number, line.text);
  if (frames_.count() == 0) note_ending(line);
  if (frames_.count() == 0 && !is_valid_utf8(line.text)) saw_other_encoding_ = true;
  if (starts_summary(line.text)) in_summary_ = true;
  if (read_marker(line) || read_any_header(line)) {
    in_summary_ = false;
    return true;
  }
  if (in_summary_ || is_comment(line.text)) return true;
  if (const auto lost = find_lost_gpu(line.text)) {
    return !tables_.empty() && tables_.front().add_lost(lost->gpu, lost->why);
  }
  if (!tables_.empty()) return false;

  const Cells cells = split_cells(line.text, guess_separator(line.text));
  if (!look_like_data(cells)) {
    if (!first_row_width_ && announces_rows(line.text)) header_width_ = cells.size();
    return is_title(line);
  }
  if (!first_row_width_) first_row_width_ = cells.size();
  return start_without_header(line);
}

bool TableReader::read_marker(const Line& line) {
  const auto text = find_marker_time(line.text);
  if (!text) return false;
  // If the rows have their own times, markers are not needed. A line that starts with a digit is then a row that was
  // torn after its time, and counts as unreadable.
  if (!tables_.empty() && tables_.front().layout().has(Role::time)) return !is_digit(line.text.front());
  if (!marker_style_) marker_style_ = find_marker_style(line).value_or(TimeStyle::instant);
  const auto time = parse_timestamp(*text, *marker_style_);
  if (!time) return false;
  warn_if_ambiguous(*marker_style_, warnings_);
  if (!tables_.empty()) tables_.front().add_divider(Divider::marker);
  frames_.begin_round(*time);
  return true;
}

bool TableReader::read_any_header(const Line& line) {
  const auto known = std::ranges::find(tables_, trim(line.text), &LogTable::header);
  if (known != tables_.end()) {
    tables_.splice(tables_.begin(), tables_, known);
    tables_.front().add_divider(Divider::header);
    return true;
  }
  // With --columns, any line with the right number of words would pass for a header. So only the first one is accepted.
  const bool has_header = !tables_.empty() && !tables_.front().header().empty();
  if (!given_columns_.empty() && (has_header || reports_failure(line.text))) return false;
  auto layout = read_header(line, given_columns_, warnings_);
  if (layout) start_table(trim(line.text), std::move(*layout));
  return layout.has_value();
}

Result<bool> TableReader::start_without_header(const Line& line) {
  // Each attempt previews thousands of lines. Trying at every line would be very slow on a file that is no log.
  ++attempts_;
  if (attempts_ > kEagerAttempts && attempts_ % kRowsBetweenLateAttempts != 0) return false;
  if (!given_columns_.empty()) {
    auto layout = fit_columns(line, given_columns_, warnings_);
    if (layout) start_table("", std::move(*layout));
    return read_row(line);
  }

  const auto inference = infer_layout(line, marker_style_.has_value());
  if (!inference) return false;
  if (inference->certainty != Certainty::known && (ending_ == Ending::cut_off || header_follows(line))) return false;
  if (inference->certainty == Certainty::guessed) return ambiguous_columns(inference->layout, width_mismatch());

  start_table("", inference->layout);
  if (inference->certainty == Certainty::inferred) {
    tables_.front().verify_memory_total();
    warnings_.add(fmt::format("{}; read it as --columns {}",
                              width_mismatch().empty() ? "the log has no header" : width_mismatch(),
                              format_columns(inference->layout.columns)));
  }
  return read_row(line);
}

void TableReader::start_table(std::string_view header, TableLayout layout) {
  frames_.end_round();
  warn_if_ambiguous(layout.time_style, warnings_);
  if (tables_.size() == kMostTables) tables_.pop_back();
  tables_.emplace_front(header, std::move(layout), frames_, warnings_);
  if (marker_style_) tables_.front().add_divider(Divider::marker);
}

// The user cannot tell by looking at a line that its encoding is what makes it unreadable.
void TableReader::warn_if_not_utf8(std::string_view text) {
  if (has_warned_of_encoding_ || is_valid_utf8(text)) return;
  has_warned_of_encoding_ = true;
  warnings_.add(fmt::format("the line {} is not UTF-8, and values with such bytes are not read; save the log as UTF-8",
                            quote(text)));
}

std::string TableReader::width_mismatch() const {
  if (header_width_ < 2 || !first_row_width_ || header_width_ == first_row_width_) return {};
  return fmt::format("the header has {} and the rows have {}", count_of(header_width_, "column"), *first_row_width_);
}

bool TableReader::is_title(const Line& line) const {
  return lines_.count <= kMostTitleLines && frames_.count() == 0 && !reports_failure(line.text);
}

void TableReader::note_ending(const Line& line) {
  if (lines_.count <= kMostTitleLines && announces_rows(line.text)) {
    ending_ = line.has_line_end ? Ending::after_heading : Ending::cut_off;
  } else {
    ending_ = ending_ == Ending::after_heading && !line.has_line_end ? Ending::cut_off : Ending::other;
  }
}

Error TableReader::explain_no_samples() const {
  if (ending_ == Ending::cut_off) return cut_off_log().value();
  if (ending_ == Ending::after_heading) return bad_input("no GPU samples: the log ends before its first row").value();
  constexpr std::string_view kExpected =
      "Expected a log of nvidia-smi, gpustat, tegrastats, `dcgmi dmon`, intel_gpu_top or `gpuvane monitor`, wandb's "
      "system metrics, or a CSV with a row for each GPU";
  const auto seen = [&]() -> std::string {
    if (given_columns_.empty() && !width_mismatch().empty()) return width_mismatch();
    if (!tables_.empty() && tables_.front().layout().has(Role::pid)) return "this is a list of processes";
    if (!given_columns_.empty() && first_row_width_ && first_row_width_ != given_columns_.size()) {
      return fmt::format("--columns names {} but the rows have {}", count_of(given_columns_.size(), "column"),
                         *first_row_width_);
    }
    // Quote the first unreadable line if there is one after a title or a marker, since it is the likelier cause.
    const bool saw_more = first_row_width_ || marker_style_ || !tables_.empty() || lines_.count == 0;
    const ProblemTally& unread = saw_more && warnings_.skipped_lines.count > 0 ? warnings_.skipped_lines : lines_;
    if (unread.count == 0) return "the log is empty";
    return fmt::format("line {} is {}{}", unread.first_line, unread.first_text,
                       !given_columns_.empty() && first_row_width_ ? ", which does not fit --columns" : "");
  };
  const std::string_view limit = is_hopeless() ? ", and no table starts within the limit of 50,000 lines" : "";
  const std::string_view encoding =
      saw_other_encoding_ ? ". The file is not UTF-8: if it is text, save it as UTF-8" : "";
  return bad_input("no GPU samples: {}{}{}.\n{}", seen(), limit, encoding, kExpected).value();
}

}  // namespace gpuvane::importers
