#include "tui/draw/words.h"

#include <algorithm>
#include <array>

#include "base/duration_text.h"
#include "base/text.h"
#include "base/units.h"
#include "model/gpu_selection.h"

namespace gpuvane::tui {
namespace {

constexpr auto kBrands = std::to_array<std::string_view>(
    {"NVIDIA ", "GeForce ", "Tesla ", "AMD ", "Instinct ", "Intel ", "Intel(R) ", "Data Center GPU ", "Huawei "});

}  // namespace

std::string short_name(const Device& device, int width) {
  std::string_view name = device.name;
  for (const std::string_view brand : kBrands) {
    if (name.starts_with(brand)) name.remove_prefix(brand.size());
  }
  if (const std::size_t family = name.find(' '); width_of(name) > width && family != std::string_view::npos) {
    if (name.starts_with("Radeon") || name.starts_with("Arc(TM)")) name.remove_prefix(family + 1);
  }
  // The model's number must stay: "RTX" names nothing.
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

std::string time_of(const SamplePosition& moment) {
  if (moment.time) return format_local(*moment.time).substr(11, 8);
  return moment.elapsed ? format_duration(*moment.elapsed, DurationStyle::stopwatch)
                        : fmt::format("sample {}", moment.sample + 1);
}

Ink ink_of(Severity severity) {
  return severity == Severity::critical ? Ink::trouble : severity == Severity::warning ? Ink::caution : Ink::plain;
}

}  // namespace gpuvane::tui
