#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "importers/frame_builder.h"
#include "importers/table/row.h"
#include "importers/table/row_order.h"
#include "importers/text/line_reader.h"
#include "importers/warnings.h"

namespace gpuvane::importers {

// One table of a log: the rows that share a layout. It passes each row to the FrameBuilder.
class LogTable {
 public:
  LogTable(std::string_view header, TableLayout layout, FrameBuilder& frames, Warnings& warnings);

  const std::string& header() const { return header_; }
  const TableLayout& layout() const { return parser_.layout(); }

  // Call this if the column of total memory was inferred from the first rows. add_row() then fails if a later row shows
  // that the column is free memory.
  void verify_memory_total() { last_memory_.resize(kMaxDevices); }

  // False if the line is none of this table's rows.
  Result<bool> add_row(const Line& line);
  void add_divider(Divider divider);
  void add_unreadable_line() { round_is_damaged_ = true; }
  bool add_lost(const GpuLabel& gpu, std::string_view why);

 private:
  struct MemoryReading {
    double used_mib;
    double total_mib;
  };

  void plan_row_order(const Line& line);
  void assign_gpu_by_position(const Line& line);
  void end_positional_round(bool may_lack_rows);
  bool total_is_really_free();

  std::string header_;
  RowParser parser_;
  FrameBuilder& frames_;
  Warnings& warnings_;
  Row row_;
  bool has_rows_ = false;
  // Each GPU's previous row, by its index; empty unless verify_memory_total() was called.
  std::vector<std::optional<MemoryReading>> last_memory_;

  // These are used only if no column identifies the GPU, so that a row's position in its round must.
  bool needs_row_order_;
  std::optional<RowOrder> order_;
  Divider last_divider_ = Divider::none;
  std::size_t next_position_ = 0;  // in the current round
  Duration last_time_{};
  bool round_is_damaged_ = false;
  // The first line of the current round, for the warning if the round is dropped.
  std::size_t round_line_ = 0;
  std::string round_text_;
};

}  // namespace gpuvane::importers
