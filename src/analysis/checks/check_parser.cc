#include <algorithm>

#include <fmt/ranges.h>

#include "analysis/checks/check.h"
#include "base/text.h"
#include "base/units.h"

namespace gpuvane {
namespace {

tl::unexpected<Error> refuse_name(std::string_view name, std::span<const Measure> known) {
  std::vector<std::string_view> measures;
  measures.reserve(known.size());
  for (const Measure& measure : known) measures.push_back(measure.name);
  return bad_input("'{}' is neither a kind of finding ({})\nnor a threshold such as 'max_memory>70G' (on {})",
                   printable(name), fmt::join(all_kind_names(), ", "), fmt::join(measures, ", "));
}

std::optional<double> joules_per(std::string_view unit) {
  if (unit.empty() || unit == "J") return 1;
  if (unit == "kJ") return 1e3;
  if (unit == "MJ") return 1e6;
  if (unit == "Wh") return 3600;
  if (unit == "kWh") return 3.6e6;
  return std::nullopt;
}

// The factor that converts from `unit` to the measure's own unit.
std::optional<double> scale_of(std::string_view unit, const Measure& measure) {
  if (unit.empty() || unit == measure.unit || (unit == "C" && measure.unit == "°C")) return 1;
  if (measure.unit == "MiB") return mib_per(unit);
  if (measure.unit == "s") return seconds_per(unit);
  return measure.unit == "J" ? joules_per(unit) : std::nullopt;
}

// `text` starts at the "<" or ">".
Result<MeasureThreshold> parse_threshold(const Measure& measure, std::string_view text) {
  MeasureThreshold threshold{
      .measure = &measure, .trips_above = text.front() == '>', .trips_at_limit = text.substr(1).starts_with('=')};
  const std::string_view amount = trim(text.substr(threshold.trips_at_limit ? 2 : 1));
  const bool is_change = amount.starts_with('+') || amount.starts_with('-');
  const auto quantity = parse_quantity(amount.substr(amount.starts_with('+') ? 1 : 0));
  const bool is_percent = quantity && quantity->unit == "%";

  std::optional<double> scale = 1;
  if (is_change && is_percent) {
    threshold.basis = MeasureThreshold::Basis::change_percent;
  } else if (is_percent && measure.unit == "MiB" && measure.source != Measure::Source::host_memory) {
    threshold.basis = MeasureThreshold::Basis::share_of_card;
  } else {
    threshold.basis = is_change ? MeasureThreshold::Basis::change : MeasureThreshold::Basis::value;
    scale = quantity ? scale_of(quantity->unit, measure) : std::nullopt;
  }
  if (!scale)
    return bad_input("'{}' is not a threshold for {}, which is in {}", printable(amount), measure.name, measure.unit);
  threshold.limit = quantity->number * *scale;
  return threshold;
}

Result<Check> parse_check(std::string_view text, bool has_baseline, std::span<const Measure> measures) {
  const auto sign = text.find_first_of("<>");
  const std::string_view name = trim(text.substr(0, sign));
  if (const auto kind = find_kind(name); kind && sign == std::string_view::npos) return Check{std::string(text), *kind};
  const auto measure = std::ranges::find(measures, name, &Measure::name);
  if (measure == measures.end()) return refuse_name(text, measures);
  if (sign == std::string_view::npos) {
    return bad_input(
        "'{0}' has no threshold. The shell takes < and > for redirections, so quote it: --fail-on '{0}>THRESHOLD'",
        name);
  }
  const auto threshold = parse_threshold(*measure, text.substr(sign));
  if (!threshold) return propagate(threshold);
  if (threshold->needs_baseline() && !has_baseline) {
    return bad_input("'{}' is a change, which needs a run to change from; use it with `gpuvane compare`",
                     printable(text));
  }
  return Check{std::string(text), *threshold};
}

}  // namespace

Result<std::vector<Check>> parse_checks(std::string_view list, bool has_baseline, std::span<const Measure> measures) {
  std::vector<Check> checks;
  for (const std::string_view item : split(list, ',')) {
    auto check = parse_check(trim(item), has_baseline, measures);
    if (!check) return propagate(check);
    checks.push_back(std::move(*check));
  }
  return checks;
}

}  // namespace gpuvane
