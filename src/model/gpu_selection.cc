#include "model/gpu_selection.h"

#include <algorithm>
#include <utility>

#include <fmt/ranges.h>

#include "base/text.h"
#include "base/units.h"

namespace gpuvane {
namespace {

// A term that starts with this many hex digits is read as a UUID prefix. No index is that long, given kMaxDevices.
constexpr std::size_t kShortestBarePrefix = 4;

// Fewer consecutive indices than this are listed one by one.
constexpr std::size_t kShortestRange = 4;

std::string_view without_kind(std::string_view lowered_uuid) {
  return lowered_uuid.substr(lowered_uuid.starts_with("gpu-") ? 4 : 0);
}

bool is_uuid_prefix(std::string_view lowered) {
  if (lowered.starts_with("gpu-")) return lowered.size() > 4;
  return std::min(lowered.find('-'), lowered.size()) >= kShortestBarePrefix &&
         lowered.find_first_not_of("0123456789abcdef-") == std::string_view::npos;
}

std::string list_indices(std::span<const Device> devices) {
  std::vector<int> indices;
  for (const Device& device : devices) indices.push_back(device.index);
  return format_indices(indices);
}

}  // namespace

std::string format_indices(std::span<const int> indices) {
  std::vector<std::string> items;
  while (!indices.empty()) {
    std::size_t run = 1;
    while (run < indices.size() && indices[run] == indices[run - 1] + 1) ++run;
    if (run < kShortestRange) run = 1;
    items.push_back(run == 1 ? std::to_string(indices[0]) : fmt::format("{}-{}", indices[0], indices[run - 1]));
    indices = indices.subspan(run);
  }
  return fmt::to_string(fmt::join(items, ", "));
}

Result<GpuSelection> GpuSelection::parse(std::string_view text) {
  GpuSelection selection;
  if (trim(text) == "all") return selection;
  for (const std::string_view item : split(text, ',')) {
    const std::string term = lower_case(trim(item));
    if (is_uuid_prefix(term)) {
      selection.terms_.emplace_back(std::string(without_kind(term)));
      continue;
    }
    const auto ends = split(term, '-');
    const auto first = parse_integer<unsigned>(ends.front());
    const auto last = parse_integer<unsigned>(ends.back());
    if (ends.size() > 2 || !first || !last || *first > *last) {
      return bad_input("'{}' does not name GPUs; write indices, ranges or UUID prefixes, as in 0,2 or 0-3 or GPU-8a1f",
                       printable(text));
    }
    if (*last >= kMaxDevices) return bad_input("GPU {} is past the limit of {} devices", *last, kMaxDevices);
    for (unsigned index = *first; index <= *last; ++index) selection.terms_.emplace_back(static_cast<int>(index));
  }
  return selection;
}

bool GpuSelection::matches(const Term& term, const Device& device) {
  if (const int* index = std::get_if<int>(&term)) return device.index == *index;
  return without_kind(lower_case(device.uuid)).starts_with(std::get<std::string>(term));
}

bool GpuSelection::has_only_indices_below(std::size_t count) const {
  return !selects_all() && std::ranges::all_of(terms_, [&](const Term& term) {
    return std::holds_alternative<int>(term) && std::cmp_less(std::get<int>(term), count);
  });
}

bool GpuSelection::selects(const Device& device) const {
  return selects_all() || std::ranges::any_of(terms_, [&](const Term& term) { return matches(term, device); });
}

Result<std::vector<int>> GpuSelection::resolve(std::span<const Device> devices) const {
  for (const Term& term : terms_) {
    const auto found = std::ranges::count_if(devices, [&](const Device& device) { return matches(term, device); });
    if (found == 1) continue;
    if (const int* index = std::get_if<int>(&term)) {
      return bad_input("there is no GPU {}; the GPUs are {}", *index, list_indices(devices));
    }
    return bad_input("{} UUID starts with '{}'; `gpuvane status --format json` shows them",
                     found == 0 ? "no GPU's" : "more than one GPU's", printable(std::get<std::string>(term)));
  }
  std::vector<int> indices;
  for (const Device& device : devices) {
    if (selects(device)) indices.push_back(device.index);
  }
  std::ranges::sort(indices);
  return indices;
}

}  // namespace gpuvane
