#pragma once

// Reads the logs that are tables: the CSV of nvidia-smi, rocm-smi and amd-smi, dmon, a wrapper script's CSV, and
// gpuvane's own text and CSV.
//
// TableReader takes one line at a time. Nearly every line is a row of the current LogTable, which is tried first. Any
// other line is a header, a time marker, a driver's message, a title or damage. A header, or the first row of a log
// that has none, starts a new table. Its layout is worked out once, from a preview of the lines that follow.
//
// LogTable parses each row with a RowParser and passes it to the FrameBuilder. The rows of all GPUs at one time are a
// "round", and become one frame. If the rows do not say which GPU they describe, row_order.h finds out from their
// order.

#include <cstddef>
#include <list>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/error.h"
#include "importers/frame_builder.h"
#include "importers/table/log_table.h"
#include "importers/text/line_reader.h"
#include "importers/warnings.h"

namespace gpuvane::importers {

// Finds the tables of a log, and handles the lines that come between their rows.
class TableReader {
 public:
  TableReader(std::span<const TableColumn> given_columns, FrameBuilder& frames, Warnings& warnings)
      : given_columns_(given_columns), frames_(frames), warnings_(warnings) {}

  Result<> read(const Line& line);

  // True once so many lines have passed without a table that the caller should give up on the log.
  bool is_hopeless() const { return has_nothing() && lines_.count > kMostLinesWithoutSample; }
  bool has_nothing() const { return tables_.empty() && frames_.count() == 0; }

  // The error for a log that gave no frame. It says what was seen, and which logs can be read.
  Error explain_no_samples() const;

 private:
  // Where the log stands while it has no sample yet. If it ends here, this chooses the error message.
  enum class Ending { other, after_heading, cut_off };

  // The read_ functions and start_without_header() give true if they understood the line.
  Result<bool> read_row(const Line& line);
  Result<bool> read_other(const Line& line);
  bool read_marker(const Line& line);
  bool read_any_header(const Line& line);
  Result<bool> start_without_header(const Line& line);
  void start_table(std::string_view header, TableLayout layout);
  void warn_if_not_utf8(std::string_view text);
  // Empty unless a header was passed over, and its rows have another number of cells.
  std::string width_mismatch() const;
  bool is_title(const Line& line) const;
  void note_ending(const Line& line);

  std::span<const TableColumn> given_columns_;
  FrameBuilder& frames_;
  Warnings& warnings_;
  std::list<LogTable> tables_;  // the current table comes first; a shell loop may write several tables in turn
  std::optional<TimeStyle> marker_style_;
  bool in_summary_ = false;
  std::size_t attempts_ = 0;  // how often we have tried to start a table without a header
  ProblemTally lines_;        // counts the lines that are neither blank nor rows
  std::optional<std::size_t> first_row_width_;
  std::size_t header_width_ = 0;     // of a line before that row that looked like a header
  bool saw_other_encoding_ = false;  // a line before the first sample was not UTF-8
  bool has_warned_of_encoding_ = false;
  Ending ending_ = Ending::other;
};

}  // namespace gpuvane::importers
