#include "launch/sweep/plan/values.h"

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <optional>

#include "base/units.h"

namespace gpuvane {
namespace {

// Every value of a range is padded to the width of the first, so this bounds the memory that a million of them take.
constexpr std::size_t kWidestNumber = 32;

constexpr std::string_view kRangeDots = "..";

struct ValueRange {
  // These are unsigned so that the distance between any two ends fits. A negative number wraps around.
  std::uint64_t first = 0;
  std::uint64_t stride = 0;
  std::size_t width = 0;
};

// What stands between two commas.
struct ValueItem {
  std::string text;
  std::size_t count = 1;
  std::optional<ValueRange> range;
};

std::vector<ValueItem> split_values(std::string_view text) {
  std::vector<ValueItem> items(1);
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == ',') {
      items.emplace_back();
      continue;
    }
    at += text.substr(at).starts_with("\\,") ? 1 : 0;
    items.back().text += text[at];
  }
  return items;
}

bool is_ascii_letter(unsigned char c) { return std::isalpha(c) != 0; }

// "0.5", "1e-3", "10k"
bool is_number_with_suffix(std::string_view text) {
  constexpr std::size_t kLongestSuffix = 3;
  const auto quantity = parse_quantity(text.substr(text.starts_with('+') ? 1 : 0));
  return quantity && quantity->unit.size() <= kLongestSuffix && std::ranges::all_of(quantity->unit, is_ascii_letter);
}

// Two dots are also found in paths such as "../data" and in git's "main..dev", which are plain values.
bool is_meant_as_range(std::string_view text) {
  if (text.starts_with('{') && text.ends_with('}')) text = text.substr(1, text.size() - 2);
  const std::size_t dots = text.find(kRangeDots);
  if (dots == std::string_view::npos || text.find('/') != std::string_view::npos) return false;
  const std::string_view before = trim(text.substr(0, dots));
  const std::string_view after = trim(text.substr(dots + kRangeDots.size()));
  if (after.starts_with('*')) return false;  // as in the regular expression "0\..*"
  const auto is_one_letter = [](std::string_view end) { return end.size() == 1 && is_ascii_letter(end.front()); };
  return is_number_with_suffix(before.empty() ? after : before) || (is_one_letter(before) && is_one_letter(after));
}

// The backslash is dropped only where it keeps a value from being a range.
void unescape_dots(std::string& text) {
  const std::size_t escape = text.find("\\..");
  if (escape != std::string::npos && is_meant_as_range(std::string(text).erase(escape, 1))) text.erase(escape, 1);
}

// As in bash, both ends count, and a leading zero sets the width.
Result<> read_range(ValueItem& item) {
  const std::string shown = ellipsize(printable(item.text), 80);
  const auto parts = split(item.text, '.');
  const bool has_dots = (parts.size() == 3 || (parts.size() == 5 && parts[3].empty())) && parts[1].empty();
  const auto integer_at = [&](std::size_t part) {
    return has_dots && parts[part].size() <= kWidestNumber ? parse_integer<std::int64_t>(parts[part]) : std::nullopt;
  };
  const auto first = integer_at(0);
  const auto last = integer_at(2);
  const auto step = parts.size() == 5 ? integer_at(4) : 1;
  if (!first || !last || !step) {
    return bad_input(
        "'{}' is not a range, which takes whole numbers of up to 18 digits, as in 0..4 or 0..100..25. List other "
        "values, as in 0.1,0.2,0.5, or write \\.. for two dots within a value",
        shown);
  }
  if (*step <= 0) return bad_input("the step of {} must be 1 or more", shown);
  const auto stride = static_cast<std::uint64_t>(*step);
  const std::uint64_t distance =
      static_cast<std::uint64_t>(std::max(*first, *last)) - static_cast<std::uint64_t>(std::min(*first, *last));
  if (distance / stride >= kMaxJobs) return too_many_jobs();
  item.count = distance / stride + 1;
  item.range = {static_cast<std::uint64_t>(*first), *last < *first ? -stride : stride,
                parts[0].starts_with('0') ? parts[0].size() : 1};
  return {};
}

std::size_t values_in(const std::vector<ValueItem>& items) {
  std::size_t count = 0;
  for (const ValueItem& item : items) count += item.count;
  return count;
}

Result<std::vector<ValueItem>> read_value_items(std::string_view text) {
  std::vector<ValueItem> items = split_values(text);
  for (ValueItem& item : items) {
    if (!is_meant_as_range(item.text)) {
      unescape_dots(item.text);
    } else if (const auto read = read_range(item); !read) {
      return propagate(read);
    }
  }
  if (values_in(items) > kMaxJobs) return too_many_jobs();
  return items;
}

}  // namespace

tl::unexpected<Error> too_many_jobs() { return bad_input("the sweep is past the limit of 1,000,000 jobs"); }

Result<std::size_t> count_values(std::string_view text) { return read_value_items(text).map(values_in); }

Result<std::vector<std::string>> parse_values(std::string_view text) {
  auto items = read_value_items(text);
  if (!items) return propagate(items);
  std::vector<std::string> values;
  values.reserve(values_in(*items));
  for (ValueItem& item : *items) {
    const auto& range = item.range;
    if (!range) values.push_back(std::move(item.text));
    for (std::size_t i = 0; range && i < item.count; ++i)
      values.push_back(
          fmt::format("{:0{}}", static_cast<std::int64_t>(range->first + i * range->stride), range->width));
  }
  return values;
}

}  // namespace gpuvane
