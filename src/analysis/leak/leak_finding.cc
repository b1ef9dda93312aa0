#include "analysis/leak/leak_finding.h"

#include <cmath>

#include <fmt/format.h>

#include "base/duration_text.h"
#include "base/units.h"

namespace gpuvane {
namespace {

constexpr Duration kUrgent = 1h;         // a leak is critical if it fills the memory within this time
constexpr Duration kFarOff = 365 * 24h;  // a later time of being full is not worth telling
constexpr Duration kBriefGrowth = 4min;

std::string describe_rate(const Leak& leak) {
  const auto per_minute = leak.mib_per_min();
  return per_minute ? describe_mib_per_min(*per_minute) : describe_mib(leak.gain_mib());
}

std::string describe_outlook(const Leak& leak, std::string_view container) {
  const auto seconds = leak.seconds_to_full();
  if (!seconds || *seconds > to_seconds(kFarOff)) return "";
  if (*seconds < 1) return fmt::format(" until {} was full", container);
  return fmt::format(", which fills {} in {}", container, format_duration(from_seconds(*seconds)));
}

std::string describe_leak_briefly(const Leak& leak, std::string_view container) {
  const auto per_minute = leak.mib_per_min();
  if (!per_minute) return fmt::format("leaking, up {} so far", describe_mib(leak.gain_mib()));
  std::string text = "leaking " + with_unit(per_minute, "MiB/min", *per_minute < 10 ? 2 : 0);
  const auto seconds = leak.seconds_to_full();
  if (!seconds || *seconds > to_seconds(kFarOff)) return text;
  if (*seconds < 1) return fmt::format("{}, and {} is full", text, container);
  return text + ", full in " + format_duration(from_seconds(*seconds), DurationStyle::one_unit);
}

std::string describe_trend(const Leak& leak) {
  const Growth& growth = leak.growth;
  std::string text = fmt::format("Its trend rose from {} to {} over {}, and did not level off{}.",
                                 describe_mib(growth.from_mib), describe_mib(growth.to_mib),
                                 describe_length(growth.span), growth.filled_card ? " before the ceiling" : "");
  if (leak.phase)
    text += fmt::format(" {} of it was taken in the phase '{}'.", describe_share(leak.phase->share), leak.phase->name);
  if (leak.may_be_loading) {
    text += " No GPU had worked yet, so it may only have been loading.";
  } else if (growth.span.nominal_duration() < kBriefGrowth) {
    text += " That is brief: a cache that is still filling looks the same.";
  }
  return text;
}

}  // namespace

Finding leak_finding(FindingKind kind, const Leak& leak, const LeakWords& words) {
  const auto seconds_to_full = leak.seconds_to_full();
  return {
      .kind = kind,
      .severity = seconds_to_full && *seconds_to_full <= to_seconds(kUrgent) ? Severity::critical : Severity::warning,
      .span = leak.growth.span,
      .message = fmt::format("{}: {} grew by {}{}{}", words.heading, words.holder, describe_rate(leak),
                             leak.phase ? fmt::format(" in the phase '{}'", leak.phase->name) : "",
                             describe_outlook(leak, words.container)),
      .brief = describe_leak_briefly(leak, words.container),
      .evidence = describe_trend(leak),
      .figures = {{"rate_mib_per_min", leak.mib_per_min()},
                  {"seconds_to_full", seconds_to_full},
                  {"growth_mib", std::round(leak.gain_mib())}},
      .text_figures = {{"phase", leak.phase ? std::optional(leak.phase->name) : std::nullopt}},
      .weight = leak.gain_mib()};
}

}  // namespace gpuvane
