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

// The rows under one header, or under none, on their way into frames.
class Table {
 public:
  Table(std::string_view header, Layout layout, FrameBuilder& frames, Warnings& warnings);

  const std::string& header() const { return header_; }
  const Layout& layout() const { return parser_.layout(); }

  // The memory total was inferred from the first rows, so the rest must bear it out.
  void verify_memory_total() { last_memory_.resize(kMaxDevices); }

  // False if the line is none of this table's rows.
  Result<bool> add_row(const Line& line);
  void add_divider(Divider divider);
  void add_unreadable_line() { round_is_damaged_ = true; }
  bool add_lost(const GpuLabel& gpu, std::string_view why);

 private:
  struct Memory {
    double used_mib;
    double total_mib;
  };

  void plan_row_order(const Line& line);
  void place_row(const Line& line);
  void end_placed_round(bool may_lack_rows);
  bool total_proves_free();

  std::string header_;
  RowParser parser_;
  FrameBuilder& frames_;
  Warnings& warnings_;
  Row row_;
  bool has_rows_ = false;
  std::vector<std::optional<Memory>> last_memory_;  // by index

  // For a table that does not identify its GPUs.
  bool needs_row_order_;
  std::optional<RowOrder> order_;
  Divider last_divider_ = Divider::none;
  std::size_t place_ = 0;
  Duration last_time_{};
  bool round_is_damaged_ = false;
  std::size_t round_line_ = 0;
  std::string round_text_;
};

}  // namespace gpuvane::importers
