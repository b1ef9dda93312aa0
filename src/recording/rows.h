#pragma once

// Rows of integers, which is how frames and jobs are stored, and the values within them.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/value.h"
#include "recording/format.h"

namespace gpuvane::recording {

using Row = std::vector<std::int64_t>;

// Writes `row` as its difference from `previous`, since most entries do not change, and then swaps the two.
void put_row(std::string& body, Row& row, Row& previous);

// Turns `row` from the previous row into the one in `body`, whose length has already been read.
void read_row_changes(ByteReader& body, std::size_t length, Row& row);

// Appends the tag and the number of a value without any loss, so that a report made from the recording equals the live
// report. It takes the first of `forms` that is exact, or else `ieee754`.
void push_value(Row& row, Value value, std::span<const NumberForm> forms);

// Whether the form holds the number exactly. False for `ieee754`, which is the last resort.
bool is_exact_in(NumberForm form, double number);

// The inverse of push_value(). Returns nothing for kAbsentTag.
std::optional<Value> stored_value(std::int64_t tag, std::int64_t stored);

// Resizes a list and frees its spare capacity if it has shrunk a lot. Otherwise every GPU's list could keep the memory
// of the longest list that it ever held.
template <typename Item>
void resize_and_shrink(std::vector<Item>& list, std::size_t size) {
  list.resize(size);
  if (list.capacity() > 4 * size + 64) list.shrink_to_fit();
}

class RowReader {
 public:
  explicit RowReader(const Row& row) : rest_(row) {}

  std::int64_t integer() {
    if (rest_.empty()) throw Malformed();
    return std::exchange(rest_, rest_.subspan(1)).front();
  }

  int small() {
    return static_cast<int>(within(integer(), std::numeric_limits<int>::min(), std::numeric_limits<int>::max()));
  }
  std::size_t count(std::size_t most) {
    return within(integer(), 0, static_cast<std::int64_t>(std::min(rest_.size(), most)));
  }

  template <typename Enum>
  Enum code(Enum last) {
    return static_cast<Enum>(within(integer(), 0, static_cast<std::int64_t>(last)));
  }

  std::optional<Value> value_if_present() {
    const std::int64_t tag = integer();
    const auto value = stored_value(tag, integer());
    return value ? std::optional(value->at(time)) : std::nullopt;
  }

  Value value() { return value_if_present().value_or(Value()); }

  WallTime time;  // the timestamp that each value gets

 private:
  std::span<const std::int64_t> rest_;
};

}  // namespace gpuvane::recording
