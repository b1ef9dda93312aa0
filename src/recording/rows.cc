#include "recording/rows.h"

#include <bit>
#include <cmath>

namespace gpuvane::recording {
namespace {

// What the stored integer is divided by. This is 0 for `ieee754` and for a form that only a newer gpuvane knows.
constexpr double divisor_of(std::int64_t form) {
  switch (form) {
    case NumberForm::whole:
      return 1;
    case NumberForm::hundredths:
      return 100;
    case NumberForm::thousandths:
      return 1000;
    case NumberForm::millionths:
      return 1e6;
    case NumberForm::billionths:
      return 1e9;
    case NumberForm::kib_of_mib:
      return 0x1p10;
    case NumberForm::bytes_of_mib:
      return 0x1p20;
    default:
      return 0;
  }
}

}  // namespace

// Each group of eight entries becomes one byte that marks the changed entries, followed by the amount of each change.
void put_row(std::string& body, Row& row, Row& previous) {
  previous.resize(row.size());
  put_integer(body, std::ssize(row));
  std::size_t mask_at = 0;
  for (std::size_t i = 0; i < row.size(); ++i) {
    if (i % 8 == 0) {
      mask_at = body.size();
      body += '\0';
    }
    if (row[i] == previous[i]) continue;
    body[mask_at] = static_cast<char>(body[mask_at] | 1 << i % 8);
    put_integer(body, wrapping_subtract(row[i], previous[i]));
  }
  previous.swap(row);
}

void read_row_changes(ByteReader& body, std::size_t length, Row& row) {
  unsigned changed = 0;
  for (std::size_t i = 0; i < length; ++i, changed >>= 1) {
    if (i % 8 == 0) changed = body.byte();
    if (i == row.size()) row.push_back(0);
    if ((changed & 1) != 0) row[i] = wrapping_add(row[i], body.integer());
  }
  resize_and_shrink(row, length);
}

bool is_exact_in(NumberForm form, double number) {
  const double divisor = divisor_of(form);
  return divisor != 0 && std::abs(number * divisor) < 1e18 && number == std::round(number * divisor) / divisor;
}

void push_value(Row& row, Value value, std::span<const NumberForm> forms) {
  const double number = value.number().value_or(0);
  const auto status = static_cast<std::int64_t>(value.status());
  for (const NumberForm form : forms) {
    if (!is_exact_in(form, number)) continue;
    row.insert(row.end(), {status | form, std::llround(number * divisor_of(form))});
    return;
  }
  row.insert(row.end(), {status | NumberForm::ieee754, std::bit_cast<std::int64_t>(number)});
}

std::optional<Value> stored_value(std::int64_t tag, std::int64_t stored) {
  if (tag == kAbsentTag) return std::nullopt;
  const auto status = static_cast<Status>(within(tag & kStatusMask, 0, static_cast<std::int64_t>(Status::error)));
  if (!has_number(status)) return Value::unknown(status);
  const std::int64_t form = tag & ~kStatusMask;
  const double divisor = divisor_of(form);
  if (divisor == 0 && form != NumberForm::ieee754) return Value();
  const double number = divisor == 0 ? std::bit_cast<double>(stored) : static_cast<double>(stored) / divisor;
  if (!(std::abs(number) <= 0x1p64)) throw Malformed();
  return Value::known(number, status);
}

}  // namespace gpuvane::recording
