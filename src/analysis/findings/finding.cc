#include "analysis/findings/finding.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/duration_text.h"
#include "base/enum_names.h"
#include "base/text.h"
#include "base/units.h"

namespace gpuvane {
namespace {

constexpr EnumNames<Severity, 3> kSeverityNames{{"critical", "warning", "info"}};

// The last sample of a finding, or of the repeats that it stands for.
std::uint64_t last_sample_of(const Finding& finding) {
  return std::max(finding.span.end.sample, finding.count > 1 ? finding.repeats.end.sample : 0);
}

std::uint64_t first_sample_of(const Finding& finding) {
  return finding.count > 1 ? finding.repeats.start.sample : finding.span.start.sample;
}

bool overlap_in_time(const Finding& one, const Finding& other) {
  return first_sample_of(one) <= last_sample_of(other) && first_sample_of(other) <= last_sample_of(one);
}

}  // namespace

std::string_view severity_name(Severity severity) { return kSeverityNames.name(severity); }

bool repeats_instance_finding(const Finding& of_card, const Finding& of_instance) {
  if (of_card.instance || !of_instance.instance) return false;
  if (of_card.kind != of_instance.kind || of_card.gpu != of_instance.gpu) return false;
  if (of_card.process && of_instance.process && of_card.process->pid != of_instance.process->pid) return false;
  return overlap_in_time(of_card, of_instance);
}

bool is_symptom_of(const Finding& finding, const Finding& other) {
  return finding.symptom_of == other.kind && finding.gpu == other.gpu && overlap_in_time(finding, other);
}

std::string describe_length(const Span& span) {
  return span.duration() ? format_duration(*span.duration()) : count_of(span.samples(), "sample");
}

std::string describe_length_so_far(const Span& span) {
  return span.duration() ? format_duration(*span.duration(), DurationStyle::one_unit) : describe_length(span);
}

std::string describe_mib(double mib) { return format_number(mib, 0) + " MiB"; }

std::string describe_mib_per_min(double rate) {
  const double size = std::abs(rate);
  return format_number(rate, size < 1 ? 3 : size < 100 ? 1 : 0) + " MiB/min";
}

std::string describe_cores(double cores) {
  const std::string number = format_number(cores, 2);
  return number + (number == "1" ? " core" : " cores");
}

std::string describe_share(double share) { return format_number(100 * share, 0) + '%'; }

std::string describe_process(const ProcessRef& process) {
  const ProcessIdentity* const who = process.identity.get();
  if (who == nullptr || who->name.empty()) return fmt::format("pid {}", process.pid);
  return fmt::format("{} (pid {}{}{})", who->name, process.pid, who->user.empty() ? "" : ", user ", who->user);
}

}  // namespace gpuvane
