#include "launch/limits/limit_values.h"

#include <pwd.h>

#include <cmath>

#include <fmt/ranges.h>

#include "base/units.h"

namespace gpuvane {
namespace {

Result<int> parse_at_least(std::string_view text, int least) {
  const auto number = parse_integer<int>(trim(text));
  if (!number || *number < least) return bad_input("'{}' is not a whole number of {} or more", printable(text), least);
  return *number;
}

}  // namespace

Result<Policy> parse_policy(std::string_view text) {
  if (const auto policy = kPolicyNames.find(text)) return *policy;
  return bad_input("'{}' is not one of {}", printable(text), fmt::join(kPolicyNames.names, ", "));
}

Result<double> parse_reservation_size(std::string_view text) {
  if (text == "auto") return bad_input("only a sweep can measure its jobs; give a size, such as 20G");
  return parse_size_mib(text).and_then([](double mib) -> Result<double> {
    if (mib <= 0) return bad_input("a job must reserve some memory; leave the option out to take a whole GPU");
    return std::ceil(mib);
  });
}

Result<int> parse_utilization_limit(std::string_view text) {
  return parse_percent(text).map(
      [](double percent) { return percent == 100 ? kAnyUtilization : static_cast<int>(std::ceil(percent)); });
}

Result<Duration> parse_cpu_window(std::string_view text) {
  return parse_duration(text).and_then([](Duration window) -> Result<Duration> {
    if (window < 50ms)
      return bad_input("the kernel counts CPU time in steps of 10 ms, so a window needs 50 ms or more");
    return window;
  });
}

Result<double> parse_percent(std::string_view text) {
  const auto quantity = parse_quantity(trim(text));
  if (!quantity || (!quantity->unit.empty() && quantity->unit != "%") || quantity->number <= 0 ||
      quantity->number > 100) {
    return bad_input("'{}' is not a percentage above 0 and up to 100", printable(text));
  }
  return quantity->number;
}

Result<double> parse_shares(std::string_view text) {
  const auto quantity = parse_quantity(trim(text));
  if (!quantity || !quantity->unit.empty() || quantity->number < 1) {
    return bad_input("'{}' is not a number of shares, such as 2 for a half", printable(text));
  }
  return quantity->number;
}

Result<unsigned> parse_user(std::string_view text) {
  if (const passwd* const account = getpwnam(std::string(text).c_str())) return account->pw_uid;
  if (const auto uid = parse_integer<unsigned>(text)) return *uid;
  return bad_input("there is no user '{}'", printable(text));
}

Result<int> parse_positive(std::string_view text) { return parse_at_least(text, 1); }

Result<int> parse_natural(std::string_view text) { return parse_at_least(text, 0); }

LoadLimits share_of(const LoadLimits& host, double shares) {
  return {host.cpu_percent.value_or(kPoliteCpuPercent) / shares, host.ram_percent.value_or(kPoliteRamPercent) / shares};
}

}  // namespace gpuvane
