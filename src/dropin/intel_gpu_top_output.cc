#include "dropin/intel_gpu_top_output.h"

#include <algorithm>
#include <utility>

#include <fmt/ranges.h>

#include "dropin/intel_gpu_top_json.h"

namespace gpuvane {

std::string IntelGpuTopOutput::add(const DeviceSample& gpu, SteadyTime now) {
  std::vector<IntelGroup> groups = intel_groups(gpu, style_.numbers_engines);
  const Duration period = now - std::exchange(last_sample_time_, now);
  const bool is_first = size_++ == 0;
  if (style_.format == IntelGpuTopStyle::Format::text) return text_row(std::move(groups));
  if (style_.format == IntelGpuTopStyle::Format::csv) return csv_row(groups);
  const std::string_view opening = style_.has_brackets ? "[\n\n" : "";
  return fmt::format("{}{}", is_first ? opening : ",\n", format_intel_json(groups, gpu, period));
}

std::string IntelGpuTopOutput::ending() const {
  if (style_.format != IntelGpuTopStyle::Format::json) return "";
  if (!style_.has_brackets) return size_ == 0 ? "" : "\n";
  return size_ == 0 ? "[]\n" : "\n]\n";
}

// Readers such as Beszel take a cell that is no number for 0, and follow new headings. So engines whose load is unknown
// have no columns, and the headings come again when that changes. The basic groups are found by position, and stay.
std::string IntelGpuTopOutput::text_row(std::vector<IntelGroup> groups) {
  std::erase_if(groups,
                [](const IntelGroup& group) { return group.kind != IntelGroup::Kind::basic && !group.has_a_number(); });
  std::string upper;
  std::string lower;
  std::string row;
  for (const IntelGroup& group : groups) {
    for (const IntelItem& item : group.items) {
      const auto number = item.value.number();
      lower += fmt::format("{:>{}} ", item.heading, item.width);
      row += fmt::format("{:>{}} ", number ? fmt::format("{:.{}f}", *number, item.decimals) : "-", item.width);
    }
    upper += fmt::format("{:>{}} ", group.heading, lower.size() - upper.size() - 1);
  }
  const std::string headings = fmt::format("{}\n{}\n", upper, lower);
  return fmt::format("{}{}\n", std::exchange(text_headings_, headings) == headings ? "" : headings, row);
}

// A CSV file has one header, so a group has columns if it may ever have a value.
std::string IntelGpuTopOutput::csv_row(std::span<const IntelGroup> groups) {
  const bool is_first = csv_groups_.empty();
  std::vector<std::string> headings;
  std::vector<std::string> cells;
  for (const IntelGroup& group : groups) {
    const bool is_lacking = group.kind == IntelGroup::Kind::memory_traffic && !group.has_a_number();
    if (is_first && !is_lacking) csv_groups_.push_back(group.key);
    if (std::ranges::count(csv_groups_, group.key) == 0) continue;
    for (const IntelItem& item : group.items) {
      headings.push_back(fmt::format("{} {}", group.heading, item.heading));
      cells.push_back(item.value.number() ? fmt::format("{:f}", *item.value.number()) : "");
    }
  }
  const std::string header = is_first ? fmt::format("{}\n", fmt::join(headings, ",")) : "";
  return fmt::format("{}{}\n", header, fmt::join(cells, ","));
}

}  // namespace gpuvane
