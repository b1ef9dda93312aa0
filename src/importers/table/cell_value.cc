#include "importers/table/cell_value.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>

#include "base/text.h"
#include "base/text_decoder.h"
#include "base/units.h"
#include "importers/text/scanner.h"

namespace gpuvane::importers {
namespace {

struct UnitSpelling {
  std::string_view field_unit;
  std::string_view spelling;
  double scale;
};

// The spellings of units, in lower case. Those of sizes and durations are in base/units.h.
constexpr auto kUnitSpellings = std::to_array<UnitSpelling>({
    {"%", "percent", 1}, {"%", "percentage", 1}, {"%", "pct", 1},     {"%", "perc", 1},          {"°C", "c", 1},
    {"°C", "°c", 1},     {"°C", "℃", 1},         {"°C", "degc", 1},   {"°C", "celsius", 1},      {"W", "w", 1},
    {"W", "watt", 1},    {"W", "watts", 1},      {"W", "mw", 1e-3},   {"W", "milliwatts", 1e-3}, {"W", "kw", 1e3},
    {"J", "j", 1},       {"J", "joules", 1},     {"J", "mj", 1e-3},   {"J", "wh", 3600},         {"MHz", "mhz", 1},
    {"%", "pc", 1},      {"MHz", "ghz", 1e3},    {"MHz", "hz", 1e-6},
});

bool is_any_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, text) != words.end();
}

// Reads a state or a mask: "P0", "0x0000000000000004" or "Yes".
std::optional<double> read_code(std::string_view cell, Field field) {
  if (info(field).kind != FieldKind::code) return std::nullopt;
  if (cell == "Yes" || cell == "No") return cell == "Yes" ? 1 : 0;
  if (field == Field::performance_state && cell.starts_with('P')) return parse_integer<int>(cell.substr(1));
  if (cell.starts_with("0x")) return parse_integer<std::uint32_t>(cell.substr(2), 16);
  return std::nullopt;
}

// Drivers give these in whole numbers, so that "40,210" and "40.210" can only be forty thousand.
bool is_whole(Field field, double scale) { return is_any_of(info(field).unit, {"MiB", "MHz"}) && scale <= 1; }

// Rewrites "1.234,5", "1,234.5" and "1 234,5" as "1234.5". A single dot or comma before exactly three digits, as in
// "40.210", is ambiguous: it separates thousands if `lone_mark_groups` is set, and decimals otherwise.
std::optional<std::string> plain_number(std::string_view written, bool lone_mark_groups) {
  const std::size_t last = written.find_last_of(".,");
  // The last mark is the decimal one, unless the same mark also comes earlier, as in "1,234,567".
  bool has_decimals = last != std::string_view::npos && written.find(written[last]) == last;
  const bool is_ambiguous =
      has_decimals && written.find_first_of(".,") == last && written.size() - last == 4 && last <= 3;
  if (is_ambiguous) {
    has_decimals = !lone_mark_groups || written.starts_with('0');
  }
  Scanner whole(written.substr(0, has_decimals ? last : written.size()));
  std::string plain(whole.take('-') ? "-" : "");
  plain += whole.take_while(is_digit);
  while (!whole.done()) {
    whole.take_while([](char c) { return !is_digit(c); });
    const std::string_view group = whole.take_while(is_digit);
    if (group.size() != 3) return std::nullopt;
    plain += group;
  }
  return has_decimals ? plain.append(".").append(written.substr(last + 1)) : plain;
}

}  // namespace

std::optional<double> unit_scale(std::string_view unit, Field field) {
  const std::string_view wanted = info(field).unit;
  if (unit == wanted) return 1;
  const std::string lowered = lower_case(unit);
  if (wanted == "MiB") return mib_per(lowered == "bytes" ? "b" : lowered);
  if (wanted == "MiB/s" && lowered.ends_with("/s")) return mib_per(lowered.substr(0, lowered.size() - 2));
  if (wanted == "s") return seconds_per(lowered);
  for (const UnitSpelling& known : kUnitSpellings) {
    if (known.field_unit == wanted && known.spelling == lowered) return known.scale;
  }
  return std::nullopt;
}

std::optional<Status> find_placeholder(std::string_view cell) {
  if (cell.empty() || cell == "n/a") return Status::no_data;  // gpuvane writes these itself, without a reason
  const bool bracketed = cell.starts_with('[') && cell.ends_with(']');
  const std::string word = lower_case(bracketed ? cell.substr(1, cell.size() - 2) : cell);
  if (is_any_of(word, {"n/a", "-", "not supported", "requested functionality has been deprecated"})) {
    return Status::not_supported;
  }
  if (is_any_of(word, {"insufficient permissions", "no permission"})) return Status::no_permission;
  if (is_any_of(word, {"nan", "na", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "null", "none"}))
    return Status::no_data;
  if (is_any_of(word, {"err!", "unknown error"}) || says_gpu_is_lost(cell)) return Status::error;
  // nvidia-smi puts all of its errors in brackets, including those that are not listed here.
  return bracketed && std::ranges::none_of(word, is_digit) ? std::optional(Status::error) : std::nullopt;
}

bool says_gpu_is_lost(std::string_view cell) { return is_any_of(cell, {"[GPU is lost]", "[GPU requires reset]"}); }

ValueReader::ValueReader(const TableColumn& column, Separator separator)
    : column_(column),
      separator_(separator),
      has_usual_cells_(separator != Separator::semicolon || !is_whole(column.field, column.scale)),
      highest_(info(column.field).bounds.most),
      unit_scale_(column.scale) {}

std::optional<Value> ValueReader::read(std::string_view cell) {
  constexpr std::size_t kLongestValue = 64;
  if (cell.size() > kLongestValue) return std::nullopt;
  if (!is_valid_utf8(cell)) {
    // In Windows' code pages, a no-break space or a degree sign is one byte that is not UTF-8. Neither affects the
    // value.
    std::string ascii(cell);
    std::erase_if(ascii, [](unsigned char byte) { return byte == 0xA0 || byte == 0xB0; });
    return is_valid_utf8(ascii) ? read(ascii) : std::nullopt;
  }
  if (const auto why = find_placeholder(cell)) return Value::unknown(*why);
  // rocm-smi writes a clock as "(1500Mhz)".
  if (cell.starts_with('(') && cell.ends_with("hz)")) cell = cell.substr(1, cell.size() - 2);
  if (const auto code = read_code(cell, column_.field)) return Value::known(*code);

  const std::string_view written = cell.substr(0, cell.find_last_of("0123456789") + 1);
  const auto scale = scale_of(trim(cell.substr(written.size())));
  if (!scale) return std::nullopt;

  const bool whole = is_whole(column_.field, *scale);
  // In a whole number a comma always separates thousands. A dot does so only in a file with semicolons, which comes
  // from a locale with decimal commas.
  const bool lone_mark_groups = contains(written, ",") ? whole : whole && separator_ == Separator::semicolon;
  const bool is_grouped = written.find_first_not_of("0123456789., '", 1) == std::string_view::npos;
  const auto plain = is_grouped ? plain_number(written, lone_mark_groups) : std::string(written);
  const auto quantity = plain ? parse_quantity(*plain) : std::nullopt;
  if (!quantity || !quantity->unit.empty()) return std::nullopt;
  return Value::known(quantity->number * *scale);
}

std::optional<double> ValueReader::scale_of(std::string_view unit) {
  const auto scale = unit.empty() ? column_.scale : unit_scale(unit, column_.field);
  if (scale) {
    unit_ = unit;
    unit_scale_ = *scale;
  }
  return scale;
}

}  // namespace gpuvane::importers
