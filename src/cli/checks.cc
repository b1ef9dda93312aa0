#include "cli/checks.h"

#include "cli/console.h"

namespace gpuvane {

void read_gates(OptionReader& options, std::vector<Gate>& gates, bool has_baseline) {
  options.read(kFailOnOption.name, gates, [&](std::string_view text) { return parse_gates(text, has_baseline); });
}

int announce(const GateOutcome& outcome, std::string_view prefix) {
  for (const std::string& doubt : outcome.doubts) warn(fmt::format("{}{}", prefix, doubt));
  for (const std::string& problem : outcome.unknown) say(fmt::format("{}{}", prefix, problem));
  for (const std::string& trip : outcome.tripped) say(fmt::format("{}{}", prefix, trip));
  if (!outcome.tripped.empty()) return kGateTripped;
  return outcome.unknown.empty() ? kSuccess : kBadUsage;
}

}  // namespace gpuvane
