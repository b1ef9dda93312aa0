#include "cli/checks.h"

#include "cli/console.h"

namespace gpuvane {

void read_checks(OptionReader& options, std::vector<Check>& checks, bool has_baseline) {
  options.read(kFailOnOption.name, checks, [&](std::string_view text) { return parse_checks(text, has_baseline); });
}

int announce(const CheckOutcome& outcome, std::string_view prefix) {
  for (const std::string& doubt : outcome.doubts) warn(fmt::format("{}{}", prefix, doubt));
  for (const std::string& problem : outcome.unknown) say(fmt::format("{}{}", prefix, problem));
  for (const std::string& trip : outcome.tripped) say(fmt::format("{}{}", prefix, trip));
  if (!outcome.tripped.empty()) return kCheckFailed;
  return outcome.unknown.empty() ? kSuccess : kBadUsage;
}

}  // namespace gpuvane
