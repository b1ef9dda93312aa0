#pragma once

// A check is one condition of --fail-on: a kind of finding, or a threshold on a measure. It is evaluated against a
// Summary, and has three results. It trips, it passes, or it cannot be checked because the readings are missing.

#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "analysis/checks/measure.h"
#include "base/error.h"

namespace gpuvane {

struct MeasureThreshold {
  // What the number in `limit` is compared with.
  enum class Basis {
    value,           // max_memory>70G
    share_of_card,   // max_memory>90%
    change,          // max_memory>+2G
    change_percent,  // max_memory>+5%
  };

  const Measure* measure;
  bool trips_above;
  bool trips_at_limit;
  Basis basis;
  double limit;

  bool needs_baseline() const { return basis == Basis::change || basis == Basis::change_percent; }
  bool is_tripped_by(double value) const;
};

// One check of --fail-on.
struct Check {
  std::string text;
  std::variant<FindingKind, MeasureThreshold> condition;
};

// Parses a list such as "memory_leak,max_memory>70G". Thresholds on a change are refused unless there will be a
// baseline. The checks point into `measures`.
Result<std::vector<Check>> parse_checks(std::string_view list, bool has_baseline,
                                        std::span<const Measure> measures = kMeasures);

// Each string is a sentence that names its check.
struct CheckOutcome {
  std::vector<std::string> tripped;
  std::vector<std::string> unknown;  // checks that lacked readings, which does not count as passing
  std::vector<std::string> doubts;   // checks that passed, but on too little evidence

  void trip(const Check& check, std::string_view why);
  void cannot_check(const Check& check, std::string_view why);
  void doubt(const Check& check, std::string_view why);
  void add(const CheckOutcome& other, const std::string& prefix = "");
};

// A mean or a maximum is checked on each covered GPU, and the other measures on the run as a whole. Thresholds on a
// change are for comparison_checks.h.
CheckOutcome evaluate_checks(const std::vector<Check>& checks, const Summary& run, Whose whose = Whose::card);

}  // namespace gpuvane
