#include "dropin/smi_arguments.h"

#include <fmt/ranges.h>

#include "base/text.h"
#include "dropin/smi_csv.h"

namespace gpuvane {
namespace {

// Of the part in which `typed` begins, only zeros may be left out: "1:00.0" is bus 01, and not 41 or c1.
bool abbreviates(std::string_view typed, std::string_view address) {
  if (!address.ends_with(typed)) return false;
  address.remove_suffix(typed.size());
  return address.substr(address.rfind(':') + 1).find_first_not_of('0') == std::string_view::npos;
}

}  // namespace

void respell_smi(std::vector<std::string>& words) {
  constexpr std::string_view kLoopMs = "-lms";
  for (std::size_t i = 0; i < words.size(); ++i) {
    std::string& word = words[i];
    if (word.starts_with(kLoopMs)) {
      const std::string value = word.substr(kLoopMs.size());  // "", "100" or "=100"
      word = fmt::format("--loop-ms{}{}", value.empty() || value.starts_with('=') ? "" : "=", value);
    }
    const bool is_letter_with_equals = word.size() > 2 && word[0] == '-' && word[1] != '-' && word[2] == '=';
    if (is_letter_with_equals) word.erase(2, 1);
    const bool has_no_value = i + 1 == words.size() || words[i + 1].starts_with('-');
    if ((word == "-l" || word == "--loop") && has_no_value) word = "--loop=5";
  }
}

Result<SmiFormat> parse_smi_format(std::string_view list) {
  SmiFormat format;
  for (const std::string_view item : split(list, ',')) {
    const std::string_view word = trim(item);
    if (word != "csv" && word != "noheader" && word != "nounits") {
      return bad_input("'{}' is not one of csv, noheader, nounits", printable(word));
    }
    format.has_header &= word != "noheader";
    format.has_units &= word != "nounits";
  }
  return format;
}

Result<GpuSelection> parse_smi_ids(std::string_view list, std::span<const Device> devices) {
  std::vector<std::string> terms;
  for (const std::string_view item : split(list, ',')) {
    const bool is_address = item.find(':') != std::string_view::npos;
    if (!is_address) {
      terms.emplace_back(item);
      continue;
    }
    const std::size_t before = terms.size();
    for (const Device& device : devices) {
      if (abbreviates(lower_case(trim(item)), lower_case(smi_bus_id(device))))
        terms.push_back(std::to_string(device.index));
    }
    if (terms.size() == before) return bad_input("no GPU has the PCI address '{}'", printable(item));
  }
  return GpuSelection::parse(fmt::to_string(fmt::join(terms, ",")));
}

}  // namespace gpuvane
