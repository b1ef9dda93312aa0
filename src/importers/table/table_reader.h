#pragma once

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

// Reads the logs that have rows of cells: it finds their tables, and knows the lines that come between rows.
class TableReader {
 public:
  TableReader(std::span<const Column> given_columns, FrameBuilder& frames, Warnings& warnings)
      : given_columns_(given_columns), frames_(frames), warnings_(warnings) {}

  Result<> read(const Line& line);

  // So much has been read without finding a table that the rest is not worth waiting for.
  bool is_hopeless() const { return tables_.empty() && frames_.count() == 0 && lines_.count > kMostLinesWithoutTable; }

  // What was seen and what is expected, for a log that gave no frame.
  Error explain_no_samples() const;

 private:
  static constexpr std::size_t kMostLinesWithoutTable = 50'000;

  // How a log without samples would end if it ended here.
  enum class Ending { other, after_heading, cut_off };

  Result<bool> read_row(const Line& line);
  Result<bool> read_other(const Line& line);
  bool read_marker(const Line& line);
  bool read_any_header(const Line& line);
  Result<bool> start_without_header(const Line& line);
  void start_table(const Line& line, std::string_view header, Layout layout);
  void warn_if_not_utf8(std::string_view text);
  void warn_if_ambiguous(TimeStyle style);
  bool is_title(const Line& line) const;
  void note_ending(const Line& line);

  std::span<const Column> given_columns_;
  FrameBuilder& frames_;
  Warnings& warnings_;
  std::list<Table> tables_;  // the current one first; a loop may write several in turn
  std::optional<TimeStyle> marker_style_;
  bool in_summary_ = false;
  std::size_t attempts_ = 0;  // to start a table without a header
  Tally lines_;               // that are not blank and not rows
  std::optional<std::size_t> first_row_width_;
  bool saw_smi_screen_ = false;
  bool saw_other_encoding_ = false;  // a line before the first sample was not UTF-8
  bool has_warned_of_encoding_ = false;
  Ending ending_ = Ending::other;
};

}  // namespace gpuvane::importers
