#include "analysis/findings/finding.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/duration_text.h"
#include "base/enum_names.h"
#include "base/text.h"
#include "base/units.h"

namespace gpuvane {
namespace {

constexpr EnumNames<FindingKind, 11> kKindNames{{"device_lost", "xid", "unresponsive", "memory_leak", "near_oom",
                                                 "imbalance", "starved", "throttled", "neighbour", "memory_spike",
                                                 "idle"}};
constexpr EnumNames<Severity, 3> kSeverityNames{{"critical", "warning", "info"}};

}  // namespace

std::string_view kind_name(FindingKind kind) { return kKindNames.name(kind); }

std::span<const std::string_view> all_kind_names() { return kKindNames.names; }

std::optional<FindingKind> find_kind(std::string_view name) { return kKindNames.find(name); }

std::string_view severity_name(Severity severity) { return kSeverityNames.name(severity); }

std::optional<double> Finding::figure(std::string_view key) const {
  const auto found = std::ranges::find(figures, key, &Figure::key);
  return found == figures.end() ? std::nullopt : found->value;
}

std::string describe_length(const Span& span) {
  return span.duration() ? format_duration(*span.duration()) : count_of(span.samples(), "sample");
}

std::string describe_mib(double mib) { return format_number(mib, 0) + " MiB"; }

std::string describe_share(double share) { return format_number(100 * share, 0) + '%'; }

std::string describe_process(const ProcessRef& process) {
  const ProcessIdentity* const who = process.identity.get();
  if (who == nullptr || who->name.empty()) return fmt::format("pid {}", process.pid);
  return fmt::format("{} (pid {}{}{})", who->name, process.pid, who->user.empty() ? "" : ", user ", who->user);
}

}  // namespace gpuvane
