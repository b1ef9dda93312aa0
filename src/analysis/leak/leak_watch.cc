#include "analysis/leak/leak_watch.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "analysis/leak/growth.h"
#include "analysis/thresholds.h"
#include "base/duration_text.h"
#include "base/units.h"

namespace gpuvane {
namespace {

constexpr Duration kUrgent = 1h;            // a leak is critical if it fills the memory within this time
constexpr Duration kFarOff = 365 * 24h;     // a later time of being full is not worth telling
constexpr Duration kLongestLoading = 4min;  // briefer growth may be a model that is loading

std::string describe_rate(const Growth& growth) {
  if (!growth.span.duration()) return "by " + describe_mib(growth.to_mib - growth.from_mib);
  const double per_minute = growth.mib_per_s * 60;
  return fmt::format("by {} MiB/min", format_number(per_minute, per_minute < 1 ? 3 : per_minute < 100 ? 1 : 0));
}

std::string describe_outlook(const Scope& scope, std::optional<double> seconds_to_full) {
  if (!seconds_to_full || *seconds_to_full > to_seconds(kFarOff)) return "";
  if (*seconds_to_full < 1) return fmt::format(" until the {} was full", scope.noun());
  return fmt::format(", which fills the {} in {}", scope.noun(), format_duration(from_seconds(*seconds_to_full)));
}

std::string describe_leak_briefly(const Scope& scope, const Growth& growth, std::optional<double> seconds_to_full) {
  if (!growth.span.duration())
    return fmt::format("leaking, up {} so far", describe_mib(growth.to_mib - growth.from_mib));
  const double per_minute = growth.mib_per_s * 60;
  std::string text = "leaking " + with_unit(per_minute, "MiB/min", per_minute < 10 ? 2 : 0);
  if (!seconds_to_full || *seconds_to_full > to_seconds(kFarOff)) return text;
  if (*seconds_to_full < 1) return fmt::format("{}, and the {} is full", text, scope.noun());
  return text + ", full in " + format_duration(from_seconds(*seconds_to_full), DurationStyle::one_unit);
}

}  // namespace

void LeakWatch::add(const SamplePosition& now, double mib, std::optional<double> ceiling_mib) {
  if (trace_.is_of_another_job(mib)) end_job();
  trace_.add(now, mib);
  latest_time_ = now.nominal_elapsed();
  latest_mib_ = mib;
  ceiling_mib_ = ceiling_mib;
}

void LeakWatch::end_job() {
  const bool is_job = trace_.peak_mib() >= kEmptyCardMib;
  held_a_job_ |= is_job;
  (is_job ? judged_a_job_ : judged_a_wait_) |= is_long_enough_to_judge(trace_);
  keep_worse(worst_leak_, judge());
  trace_.clear();
  present_leak_.reset();
  next_judgement_ = 0;
}

const std::optional<Finding>& LeakWatch::present_leak() const {
  if (trace_.readings() >= next_judgement_ || (present_leak_ && latest_time_ - judged_at_ >= 1min)) {
    judged_at_ = latest_time_;
    next_judgement_ = trace_.readings() + trace_.readings() / 32 + 1;
    present_leak_ = judge();
  }
  return present_leak_;
}

std::optional<Finding> LeakWatch::judge() const {
  const auto growth = find_growth(trace_, ceiling_mib_);
  if (!growth) return std::nullopt;

  const bool is_timed = growth->span.duration().has_value();
  std::optional<double> seconds_to_full;
  if (is_timed && ceiling_mib_) {
    seconds_to_full = growth->filled_card ? 0 : std::max(*ceiling_mib_ - growth->latest_mib, 0.0) / growth->mib_per_s;
  }
  const double gain_mib = growth->to_mib - growth->from_mib;
  return Finding{
      .kind = FindingKind::memory_leak,
      .severity = seconds_to_full && *seconds_to_full <= to_seconds(kUrgent) ? Severity::critical : Severity::warning,
      .span = growth->span,
      .message =
          fmt::format("Memory leak on {}: {} grew {}{}", scope_.name(), process ? describe_process(*process) : "use",
                      describe_rate(*growth), describe_outlook(scope_, seconds_to_full)),
      .brief = describe_leak_briefly(scope_, *growth, seconds_to_full),
      .evidence = fmt::format(
          "Its trend rose from {} to {} over {}, and did not level off{}.{}", describe_mib(growth->from_mib),
          describe_mib(growth->to_mib), describe_length(growth->span), growth->filled_card ? " before the ceiling" : "",
          growth->span.nominal_duration() < kLongestLoading ? " That is brief: a model still loading looks the same."
                                                            : ""),
      .advice =
          "Look for tensors that outlive their step, such as losses or outputs kept without .item() or .detach(), and "
          "for caches with no limit. In PyTorch, compare two torch.cuda.memory_snapshot() results.",
      .figures = {{"rate_mib_per_min", is_timed ? std::optional(growth->mib_per_s * 60) : std::nullopt},
                  {"seconds_to_full", seconds_to_full},
                  {"growth_mib", std::round(gain_mib)}},
      .process = process,
      .weight = gain_mib};
}

void keep_worse(std::optional<Finding>& worst, const std::optional<Finding>& leak) {
  if (leak && (!worst || leak->weight > worst->weight)) worst = leak;
}

}  // namespace gpuvane
