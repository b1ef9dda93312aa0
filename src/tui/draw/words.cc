#include "tui/draw/words.h"

#include <algorithm>
#include <array>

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

std::string brief_time(Duration duration) {
  const auto two_units = [&](Duration large, char large_name, Duration small, char small_name) {
    const auto rest = duration % large / small;
    const std::string start = fmt::format("{}{}", duration / large, large_name);
    return rest == 0 || duration >= 10 * large ? start : fmt::format("{}{}{}", start, rest, small_name);
  };
  if (duration < 1s) return duration < 1ms ? "0s" : fmt::format("{}ms", duration / 1ms);
  if (duration < 1min) return fmt::format("{}s", duration / 1s);
  if (duration < 1h) return two_units(1min, 'm', 1s, 's');
  return duration < 24h ? two_units(1h, 'h', 1min, 'm') : two_units(24h, 'd', 1h, 'h');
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

std::string time_of(const Moment& moment) {
  if (moment.time) return format_local(*moment.time).substr(11, 8);
  return moment.elapsed ? stopwatch(*moment.elapsed) : fmt::format("sample {}", moment.sample + 1);
}

std::string stopwatch(Duration duration) {
  const auto seconds = duration / 1s;
  if (duration < 1h) return fmt::format("{}:{:02}", seconds / 60, seconds % 60);
  return fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

std::vector<std::string> wrap(std::string_view text, int width) {
  constexpr std::size_t kEllipsisBytes = std::string_view("…").size();
  width = std::max(width, 2);
  std::vector<std::string> lines;
  while (width_of(text) > width) {
    // What ellipsize() keeps of something longer, given one more column for its mark, is what fits.
    std::size_t cut = ellipsize(std::string(text) + ' ', width + 1).size() - kEllipsisBytes;
    if (const std::size_t space = text.rfind(' ', cut); space != std::string_view::npos && space > 0) cut = space;
    lines.emplace_back(text.substr(0, cut));
    text = trim(text.substr(cut));
  }
  if (!text.empty()) lines.emplace_back(text);
  return lines;
}

Ink ink_of(Severity severity) {
  return severity == Severity::critical ? Ink::trouble : severity == Severity::warning ? Ink::caution : Ink::plain;
}

}  // namespace gpuvane::tui
