#include <algorithm>
#include <map>

#include <fmt/ranges.h>

#include "base/duration_text.h"
#include "base/text.h"
#include "base/units.h"
#include "report/summary/finding_text.h"
#include "report/summary/job_tables.h"
#include "report/summary/probe_report.h"
#include "report/summary/summary_report.h"
#include "report/summary/summary_tables.h"
#include "text/escape.h"
#include "text/markdown.h"

namespace gpuvane {
namespace {

std::string minutes_and_seconds(std::optional<Duration> duration) {
  return duration ? format_duration(*duration, DurationStyle::minutes_and_seconds) : std::string(kUnknown);
}

std::string heading(const Summary& summary) {
  const std::vector<int> indices = summary.gpu_indices();
  return summary_heading(summary.duration, summary.samples,
                         indices.empty() ? "none" : fmt::to_string(fmt::join(indices, ", ")));
}

std::string events(const Summary& summary) {
  std::vector<std::string> lines(summary.findings.size());
  std::ranges::transform(summary.findings, lines.begin(), describe);
  return lines.empty() ? "None.\n" : markdown::bullets(lines);
}

std::string explanations(const Summary& summary) {
  // What healthy runs do tends to happen on every card, and Notable Events lists it all.
  constexpr int kMostInfosOfKind = 2;
  std::map<FindingKind, int> infos;
  std::string text;
  for (const Finding& finding : summary.findings) {
    if (finding.severity == Severity::info && ++infos[finding.kind] > kMostInfosOfKind) continue;
    text += fmt::format("\n**{}** ({}): {}\n{}", severity_name(finding.severity), kind_name(finding.kind),
                        escape_markdown(finding.message), markdown::bullets(finding_sentences(finding)));
  }
  return text;
}

}  // namespace

std::string summary_heading(std::optional<Duration> duration, std::uint64_t samples, std::string_view gpus) {
  return fmt::format(
      "## GPU Monitoring Summary\n\n**Duration**: {}\n**Samples Collected**: {}\n**GPUs Monitored**: {}\n",
      minutes_and_seconds(duration), samples, gpus);
}

std::string summary_markdown(const Summary& summary) {
  using namespace markdown;
  return heading(summary) +  //
         section("Statistics per GPU", '\n' + statistics_table(summary).markdown()) +
         section("Notable Events", events(summary)) +             //
         section("Findings", explanations(summary)) +             //
         section("Activity", spaced(activity_table(summary))) +   //
         section("Instances", spaced(instance_table(summary))) +  //
         section("Phases", spaced(phase_table(summary))) +
         section("Temperature, Power and Energy", spaced(power_table(summary))) +
         section("The Command", bullets(command_remarks(summary)) + spaced(command_table(summary))) +
         section("Memory Inside the Job", spaced(allocator_table(summary))) +
         section("The Job on the Host", bullets(job_remarks(summary)) + spaced(job_process_table(summary))) +
         section("Processes", spaced(process_table(summary))) +  //
         section("Notes", bullets(caveats(summary)));
}

}  // namespace gpuvane
