#include "report/summary/run_heading.h"

#include <map>

#include <fmt/ranges.h>

#include "base/command_text.h"
#include "base/text.h"

namespace gpuvane {
namespace {

constexpr std::size_t kLongestName = 60;

}  // namespace

std::string run_title(const Summary& summary, std::string_view source) {
  return summary.start.command.empty() ? ellipsize(source, kLongestTitle)
                                       : shorten_command(summary.start.command, kLongestTitle);
}

std::string run_subtitle(const Summary& summary) {
  std::map<std::string, std::size_t> models;
  for (const GpuSummary& gpu : summary.gpus) ++models[ellipsize(gpu.device.name, kLongestName)];

  std::vector<std::string> parts;
  parts.reserve(models.size());
  for (const auto& [name, count] : models) {
    parts.push_back(name.empty() ? count_of(count, "GPU") : fmt::format("{} × {}", count, name));
  }
  if (!summary.start.host.empty()) parts.push_back(ellipsize(summary.start.host, kLongestName));
  if (summary.earliest) {
    const std::string time = format_local(*summary.earliest, LocalTimeStyle::date_and_second);
    parts.push_back(fmt::format("{} {}", time, local_zone(*summary.earliest).name));
  }
  if (summary.is_still_going) parts.emplace_back("still going");
  return fmt::to_string(fmt::join(parts, " · "));
}

}  // namespace gpuvane
