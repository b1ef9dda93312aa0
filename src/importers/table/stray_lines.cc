#include "importers/table/stray_lines.h"

#include <algorithm>
#include <array>
#include <string>

#include "base/text.h"
#include "importers/text/scanner.h"

namespace gpuvane::importers {

bool is_blank(std::string_view line) { return line.find_first_not_of(" \t,;\"-=`\x1A") == std::string_view::npos; }

bool is_comment(std::string_view line) { return trim(line).starts_with('#'); }

bool is_dmon_units(std::string_view line) { return is_comment(line) && contains(line, "Idx"); }

bool is_laid_out(std::string_view line) { return contains(line, "|") || contains(line, " : "); }

bool starts_summary(std::string_view line) { return line.starts_with("## GPU Monitoring Summary"); }

bool reports_failure(std::string_view line) {
  constexpr std::array kWords{"error", "fail", "unable", "no devices", "not found"};
  const std::string lowered = lower_case(line);
  return std::ranges::any_of(kWords, [&](std::string_view word) { return contains(lowered, word); });
}

std::optional<std::string_view> find_marker_time(std::string_view line) {
  constexpr std::string_view kOrnaments = " \t=-#*[]<>\",;";
  constexpr std::size_t kLongestMarker = 200;
  if (line.size() > kLongestMarker || line.find_first_not_of(kOrnaments) == std::string_view::npos) return std::nullopt;
  line.remove_prefix(line.find_first_not_of(kOrnaments));
  line = line.substr(0, line.find_last_not_of(kOrnaments) + 1);

  Scanner labelled(line);  // a label may come first, as in "Time: …"
  if (!labelled.take_while(is_letter).empty() && labelled.take(':')) line = trim(labelled.rest());
  constexpr int kFewestDigits = 5;  // as in 9:00:00
  if (std::ranges::count_if(line, is_digit) < kFewestDigits) return std::nullopt;
  const auto style = find_time_style({&line, 1});
  if (!style || style == TimeStyle::seconds || style == TimeStyle::time_of_hour) return std::nullopt;
  return line;
}

void warn_if_ambiguous(TimeStyle style, Warnings& warnings) {
  if (style == TimeStyle::ambiguous_date)
    warnings.add("the dates could be day/month or month/day, so only the times of day were used");
}

std::optional<LostGpu> find_lost_gpu(std::string_view line) {
  constexpr std::string_view kStart = "Unable to determine the device handle for ";
  if (!line.starts_with(kStart)) return std::nullopt;
  line.remove_prefix(std::min(line.size(), kStart.size() + std::string_view("GPU").size()));

  // Drivers give the index, the address or both.
  LostGpu lost;
  for (auto end = line.find(": "); end != std::string_view::npos; end = line.find(": ")) {
    const std::string_view part = trim(line.substr(0, end));
    if (parse_pci_address(part)) {
      lost.gpu.pci = part;
    } else if (!lost.gpu.index) {
      lost.gpu.index = parse_gpu_index(part);
    }
    line.remove_prefix(end + 2);
  }
  lost.why = trim(line);
  return lost.gpu.index || !lost.gpu.pci.empty() ? std::optional(lost) : std::nullopt;
}

}  // namespace gpuvane::importers
