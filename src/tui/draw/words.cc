#include "tui/draw/words.h"

#include "base/duration_text.h"
#include "base/text.h"
#include "base/units.h"
#include "model/gpu_selection.h"
#include "model/vendor.h"

namespace gpuvane::tui {
namespace {

// The brands of every vendor are tried, because a log gives a card's name but not its vendor.
std::string_view without_brands(std::string_view name) {
  for (const VendorInfo& vendor : kVendorTable) {
    for (const std::string_view brand : vendor.brands) {
      if (name.starts_with(brand) && name.substr(brand.size()).starts_with(' ')) name.remove_prefix(brand.size() + 1);
    }
  }
  return name;
}

}  // namespace

std::string short_name(const Device& device, int width) {
  std::string_view name = without_brands(device.name);
  if (const std::size_t family = name.find(' '); width_of(name) > width && family != std::string_view::npos) {
    if (name.starts_with("Radeon") || name.starts_with("Arc(TM)")) name.remove_prefix(family + 1);
  }
  // The model's number is never cut off, as "RTX" alone would tell nothing.
  const std::size_t number = name.find_first_of("0123456789");
  while (width_of(name) > width) {
    const std::size_t cut = name.find_last_of(" -");
    if (cut == std::string_view::npos || cut < number) break;
    name = name.substr(0, cut);
  }
  return ellipsize(name.empty() ? kUnknown : name, width);
}

std::string gib(double mib) { return fmt::format("{:.{}f}", mib / 1024, mib < 99.95 * 1024 ? 1 : 0); }

std::string mark_of(Status status) { return status == Status::partial ? "≥" : status == Status::estimated ? "~" : ""; }

Text reading(Value value, std::string_view suffix) {
  if (!value.number()) return {std::string(kUnknown), kFaint};
  return {mark_of(value.status()).append(format_number(*value.number(), 0)).append(suffix)};
}

std::string brief_indices(std::span<const int> indices) {
  std::string text = format_indices(indices);
  std::erase(text, ' ');
  return text;
}

std::string time_of(const SamplePosition& position) {
  if (position.time) return format_local(*position.time, LocalTimeStyle::second);
  return position.elapsed ? format_duration(*position.elapsed, DurationStyle::stopwatch)
                          : fmt::format("sample {}", position.sample + 1);
}

Ink ink_of(Severity severity) {
  return severity == Severity::critical ? Ink::trouble : severity == Severity::warning ? Ink::caution : Ink::plain;
}

}  // namespace gpuvane::tui
