#include "importers/table/table.h"

#include <cmath>
#include <utility>

#include "base/text.h"
#include "importers/columns/inference.h"
#include "importers/table/stray_lines.h"

namespace gpuvane::importers {
namespace {

using RoundsEnd = RowOrder::RoundsEnd;

constexpr std::size_t kRowOrderSample = 1024;

}  // namespace

Table::Table(std::string_view header, Layout layout, FrameBuilder& frames, Warnings& warnings)
    : header_(header),
      parser_(std::move(layout)),
      frames_(frames),
      warnings_(warnings),
      needs_row_order_(!parser_.layout().identifies_gpus()) {}

Result<bool> Table::add_row(const Line& line) {
  if (!parser_.parse(line.text, row_) || (!line.has_line_end && parser_.may_be_cut(row_))) return false;
  // With no row before it to go by, it is as likely whole.
  if (!std::exchange(has_rows_, true) && !line.has_line_end && is_digit(line.text.back()) && parser_.could_grow(row_))
    warnings_.add(fmt::format("line {} has no line end, so its last number may be cut off", line.number));
  if (needs_row_order_) place_row(line);
  if (!last_memory_.empty() && total_proves_free()) {
    Layout guess = layout();
    guess.columns[*guess.find(Column::of(Field::memory_total_mib))].field = Field::memory_free_mib;
    return ambiguous_columns(guess);
  }
  if (row_.impossible_values > 0) warnings_.impossible_values.add(line.number, line.text, row_.impossible_values);
  return frames_.add(row_);
}

void Table::add_divider(Divider divider) {
  if (!needs_row_order_) return;
  end_placed_round(round_is_damaged_);
  last_divider_ = std::max(last_divider_, divider);
  // A header among many rounds is a restart, perhaps on other GPUs.
  if (order_ && order_->rounds_end != RoundsEnd::at_divider && divider == Divider::header) order_.reset();
}

bool Table::add_lost(const GpuLabel& gpu, std::string_view why) {
  if (needs_row_order_) {
    if (order_ && order_->rounds_end != RoundsEnd::at_divider && place_ == order_->gpus) end_placed_round(false);
    if (!gpu.index || std::cmp_not_equal(*gpu.index, place_)) return false;
    ++place_;
  }
  return frames_.add_lost(gpu, why);
}

void Table::plan_row_order(const Line& line) {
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

void Table::place_row(const Line& line) {
  if (!order_) plan_row_order(line);
  const Duration time = row_.time ? row_.time->offset : last_time_;
  const bool paused = order_->rounds_end == RoundsEnd::at_pause && abs(time - last_time_) > order_->longest_step;
  // Between dividers a round may grow, unless the unreadable line in it was a divider.
  const bool full = place_ >= order_->gpus && (order_->rounds_end != RoundsEnd::at_divider || round_is_damaged_);
  if (paused || full) end_placed_round(paused);
  if (place_ == 0) {
    round_line_ = line.number;
    round_text_ = line.text;
  }
  last_time_ = time;
  // The rows of a round may be of several hosts, each of which numbers its GPUs from 0.
  row_.gpu.index = layout().has(Role::host) ? frames_.rows_in_round(row_.host) : static_cast<int>(place_);
  ++place_;
}

void Table::end_placed_round(bool may_lack_rows) {
  // Nothing tells which row is missing, and so whose the others are.
  if (may_lack_rows && order_ && place_ > 0 && place_ < order_->gpus) {
    warnings_.skipped_lines.add(round_line_, round_text_, place_);
    frames_.discard_round();
  }
  frames_.end_round();
  place_ = 0;
  round_is_damaged_ = false;
}

// Free memory stays constant while a card idles, and then falls by what is used.
bool Table::total_proves_free() {
  const auto used = row_.metrics.number(Field::memory_used_mib);
  const auto total = row_.metrics.number(Field::memory_total_mib);
  if (!used || !total) return false;
  const auto last = std::exchange(last_memory_[row_.gpu.index.value_or(0) % kMaxDevices], Memory{*used, *total});
  return last && *total != last->total_mib &&
         std::abs(*used + *total - last->used_mib - last->total_mib) <= kRoundingMib;
}

}  // namespace gpuvane::importers
