#include "importers/table/log_table.h"

#include <cmath>
#include <utility>

#include "base/text.h"
#include "importers/columns/inferred_layout.h"
#include "importers/table/stray_lines.h"

namespace gpuvane::importers {
namespace {

using RoundsEnd = RowOrder::RoundsEnd;

constexpr std::size_t kRowOrderSample = 1024;

}  // namespace

LogTable::LogTable(std::string_view header, TableLayout layout, FrameBuilder& frames, Warnings& warnings)
    : header_(header),
      parser_(std::move(layout)),
      frames_(frames),
      warnings_(warnings),
      needs_row_order_(!parser_.layout().identifies_gpus()) {}

Result<bool> LogTable::add_row(const Line& line) {
  if (!parser_.parse(line.text, row_) || (!line.has_line_end && parser_.may_be_cut(row_))) return false;
  // The log's only row has no line end. There is no other row to compare it with, so it is kept, with a warning.
  if (!std::exchange(has_rows_, true) && !line.has_line_end && is_digit(line.text.back()) && parser_.could_grow(row_))
    warnings_.add(fmt::format("line {} has no line end, so its last number may be cut off", line.number));
  if (needs_row_order_) assign_gpu_by_position(line);
  if (!last_memory_.empty() && total_is_really_free()) {
    TableLayout guess = layout();
    guess.columns[*guess.find(TableColumn::of(Field::memory_total_mib))].field = Field::memory_free_mib;
    return ambiguous_columns(guess);
  }
  if (row_.impossible_values > 0) warnings_.impossible_values.add(line.number, line.text, row_.impossible_values);
  return frames_.add(row_);
}

void LogTable::add_divider(Divider divider) {
  if (!needs_row_order_) return;
  end_positional_round(round_is_damaged_);
  last_divider_ = std::max(last_divider_, divider);
  // Unless every round has a header, a header means that the logger was restarted, perhaps on other GPUs.
  if (order_ && order_->rounds_end != RoundsEnd::at_divider && divider == Divider::header) order_.reset();
}

bool LogTable::add_lost(const GpuLabel& gpu, std::string_view why) {
  if (needs_row_order_) {
    if (order_ && order_->rounds_end != RoundsEnd::at_divider && next_position_ == order_->gpus)
      end_positional_round(false);
    if (!gpu.index || std::cmp_not_equal(*gpu.index, next_position_)) return false;
    ++next_position_;
  }
  return frames_.add_lost(gpu, why);
}

void LogTable::plan_row_order(const Line& line) {
  RowParser parser = parser_;
  Row row;
  std::vector<RowClue> clues;
  Divider divider = last_divider_;
  for (const std::string_view text : preview(line, kRowOrderSample)) {
    if (parser.parse(text, row)) {
      clues.push_back({.before = std::exchange(divider, Divider::none),
                       .time = row.time ? std::optional(row.time->offset) : std::nullopt,
                       .name = row.gpu.name,
                       .memory_total_mib = row.metrics.number(Field::memory_total_mib).value_or(0),
                       .memory_used_mib = row.metrics.number(Field::memory_used_mib).value_or(0)});
    } else if (trim(text) == header_) {
      divider = std::max(divider, Divider::header);
    } else if (!layout().has(Role::time) && find_marker_time(text)) {
      divider = Divider::marker;
    }
  }
  order_ = find_row_order(clues, warnings_);
}

void LogTable::assign_gpu_by_position(const Line& line) {
  if (!order_) plan_row_order(line);
  const Duration time = row_.time ? row_.time->offset : last_time_;
  const bool paused = order_->rounds_end == RoundsEnd::at_pause && abs(time - last_time_) > order_->longest_step;
  // A round that ends at a divider may have more rows than usual. But if it held an unreadable line, that may have been
  // the divider, so the usual number of rows ends it.
  const bool full =
      next_position_ >= order_->gpus && (order_->rounds_end != RoundsEnd::at_divider || round_is_damaged_);
  if (paused || full) end_positional_round(paused);
  if (next_position_ == 0) {
    round_line_ = line.number;
    round_text_ = line.text;
  }
  last_time_ = time;
  // The rows of a round may be of several hosts, each of which numbers its GPUs from 0.
  row_.gpu.index = layout().has(Role::host) ? frames_.rows_in_round(row_.host) : static_cast<int>(next_position_);
  ++next_position_;
}

void LogTable::end_positional_round(bool may_lack_rows) {
  // A round that lacks a row is dropped whole. We cannot tell which row is missing, and so which GPUs the others
  // describe.
  if (may_lack_rows && order_ && next_position_ > 0 && next_position_ < order_->gpus) {
    warnings_.skipped_lines.add(round_line_, round_text_, next_position_);
    frames_.discard_round();
  }
  frames_.end_round();
  next_position_ = 0;
  round_is_damaged_ = false;
}

// Whether this row shows that the supposed total is really free memory. Free memory looks like a total while a card is
// idle, but then changes so that its sum with used memory stays the same.
bool LogTable::total_is_really_free() {
  const auto used = row_.metrics.number(Field::memory_used_mib);
  const auto total = row_.metrics.number(Field::memory_total_mib);
  if (!used || !total) return false;
  const auto last = std::exchange(last_memory_[row_.gpu.index.value_or(0) % kMaxDevices], MemoryReading{*used, *total});
  return last && *total != last->total_mib &&
         std::abs(*used + *total - last->used_mib - last->total_mib) <= kRoundingMib;
}

}  // namespace gpuvane::importers
