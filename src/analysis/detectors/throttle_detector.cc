#include "analysis/detectors/throttle_detector.h"

#include <fmt/format.h>

#include "base/units.h"

namespace gpuvane {
namespace {

constexpr std::uint64_t kFewestSamples = 3;

}  // namespace

void ThrottleDetector::add(const SamplePosition& now, const Metrics& metrics) {
  auto bits = throttling_bits(metrics);
  if (!bits) return;
  const bool is_idle = metrics.number(Field::utilization_percent) == 0;

  bool is_held = false;
  for (std::size_t i = 0; i < kThrottleReasons.size(); ++i) {
    if ((*bits & kThrottleReasons[i].bits) == 0) continue;
    is_held = true;
    Spell& spell = spells_[i];
    extend(spell.span, now);
    ++spell.samples;
    spell.clock_mhz.add(metrics.number(Field::clock_mhz));
    spell.temperature_c.add(metrics.number(Field::temperature_c));
    spell.power_w.add(metrics.number(Field::power_w));
  }
  if (is_held || !is_idle) ++working_samples_;
  if (!is_held && !is_idle) free_clock_mhz_.add(metrics.number(Field::clock_mhz));
}

void ThrottleDetector::finish() {
  for (std::size_t i = 0; i < kThrottleReasons.size(); ++i) {
    const Spell& spell = spells_[i];
    const ThrottleReason& reason = kThrottleReasons[i];
    if (spell.samples < kFewestSamples) continue;
    const double share = static_cast<double>(spell.samples) / static_cast<double>(working_samples_);
    if (share < reason.least_share) continue;
    log_.add({.kind = FindingKind::throttled,
              .severity = reason.severity,
              .gpu = gpu_,
              .span = *spell.span,
              .message = fmt::format("GPU {} {} for {} of its working time", gpu_, reason.words, describe_share(share)),
              .evidence = evidence_of(spell),
              .advice = std::string(reason.advice),
              .figures = {{"share_percent", 100 * share}, {"throttle_reasons", reason.bits}},
              .subject = static_cast<int>(i)});
  }
}

std::string ThrottleDetector::evidence_of(const Spell& spell) const {
  std::string text = fmt::format("The driver gave this reason in {} of {} samples.", spell.samples, working_samples_);
  if (const auto held = spell.clock_mhz.mean()) {
    const auto free = free_clock_mhz_.mean();
    text += fmt::format(" The clock then averaged {} MHz{}.", format_number(*held, 0),
                        free ? fmt::format(", against {} MHz otherwise", format_number(*free, 0)) : "");
  }
  if (const auto peak = spell.temperature_c.peak()) text += fmt::format(" It reached {}°C.", format_number(*peak, 0));
  if (const auto mean = spell.power_w.mean()) text += fmt::format(" It drew {} W on average.", format_number(*mean, 0));
  return text;
}

}  // namespace gpuvane
